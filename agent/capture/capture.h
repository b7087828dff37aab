// Samples a target through one of two sources, which deliver the same records.
//
// bpf:  CPU-wide events whose program drops other tasks and copies only the used stack. It costs a
//       context switch nothing. Mappings and tasks come from a CPU-wide event too, so the sink also
//       hears of processes outside the target, and must drop those records.
// perf: inherited events on each thread, with the kernel's stack copy. It needs no privileges.
//
// A RECORD_LOST at the sink means that records of mappings and tasks were lost.
#pragma once

#include "capture/bpf_sampler.h"
#include "capture/event_set.h"

enum capture_source { SOURCE_BPF, SOURCE_PERF };

struct capture;

// Sampling begins paused. With `everything`, all processes in our pid namespace are the target.
struct error *capture_create(enum capture_source source, const struct plan *plan, bool everything,
                             struct capture_sink sink, struct capture **out);
void capture_destroy(struct capture *capture); // accepts NULL

const char *capture_source_name(const struct capture *capture);
struct drain *capture_drain(const struct capture *capture);
// NULL with the perf source.
struct bpf_sampler *capture_bpf(const struct capture *capture);

// Adds the process and all that it starts from now on.
struct error *capture_add_process(struct capture *capture, uint32_t pid);
void capture_remove_process(struct capture *capture, uint32_t pid);

// CPU-wide timers run only where the target may: call this while it says that some CPU has none.
// NULL is every CPU.
bool capture_lacks_cpus(const struct capture *capture);
struct error *capture_cover_cpus(struct capture *capture, const GArray *cpus);

// Mappings and tasks are still followed during a pause.
void capture_set_paused(struct capture *capture, bool paused);

// Lowers the rate if the stacks since the last call were so large that copying them takes over a
// quarter of the target's time, and gives the new interval. Otherwise 0.
uint64_t capture_ease_rate(struct capture *capture);

// `exact` also asks the kernel for losses that it has had no room to report, at some cost.
uint64_t capture_lost_samples(const struct capture *capture, bool exact);
uint64_t capture_throttled_ns(const struct capture *capture);
struct event_totals capture_event_totals(const struct capture *capture, uint32_t event_id);
