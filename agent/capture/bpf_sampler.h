// Loads bpf/sampler.bpf.c, and turns what it writes into records.
#pragma once

#include "capture/drain.h"
#include "capture/record.h"
#include "diagnose/error.h"

struct bpf_sampler;
struct bpf_object;

// Gets each sample without its period, and may fill that in.
struct bpf_sample_sink {
    void (*receive)(void *context, struct capture_record *record);
    void *context;
};

// With `everything`, all processes in our pid namespace belong to the target.
struct error *bpf_sampler_create(struct drain *drain, struct bpf_sample_sink sink,
                                 size_t ring_bytes, bool everything, struct bpf_sampler **out);
// After the drain. Accepts NULL.
void bpf_sampler_destroy(struct bpf_sampler *sampler);

// Makes a CPU-wide event run the program, for as long as it is open. An event_opened_hook, whose
// context is the sampler.
struct error *bpf_sampler_attach(void *context, int event_fd, uint32_t event_id);

// The kernel follows forks by itself.
void bpf_sampler_set_target(struct bpf_sampler *sampler, uint32_t pid, bool in_target);

// Tells where the stack that holds `sp` ends.
void bpf_sampler_hint(struct bpf_sampler *sampler, uint32_t pid, uint64_t sp, uint64_t top);
void bpf_sampler_set_go(struct bpf_sampler *sampler, uint32_t pid, bool is_go);

uint64_t bpf_sampler_lost(const struct bpf_sampler *sampler);

// For another object that includes bpf/target.bpf.h and bpf/stacks.bpf.h, before it is loaded: the
// values for its constants, and a way to use this one's maps of the target and its stacks.
uint32_t bpf_pid_namespace_inode(void);
void bpf_sampler_share_maps(const struct bpf_sampler *sampler, struct bpf_object *other);

// The descriptor of a map, by its name in the program.
int bpf_sampler_map_fd(const struct bpf_sampler *sampler, const char *name);
