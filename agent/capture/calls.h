// Counts calls with uprobes on the entries of functions. There are never return probes: those abort
// a C++ program that throws through them.
#pragma once

#include "binary/binary.h"
#include "capture/bpf/calls_abi.h"
#include "capture/bpf_sampler.h"

#define EVERY_PROCESS (-1)

struct call_probes;

// `launched_pid` is not counted until it runs its command; 0 for none.
struct error *call_probes_create(const struct bpf_sampler *sampler, bool everything,
                                 pid_t launched_pid, struct call_probes **out);
void call_probes_destroy(struct call_probes *probes); // accepts NULL

// Traps the function in one process, in whatever program that runs later, or in every process.
// Only the target's hits are counted.
struct error *call_probes_attach(struct call_probes *probes, unsigned counter,
                                 const struct binary *binary, uint64_t elf_addr, pid_t pid);

// Goes over from the counter's probe in every process to those in single ones, which have not
// counted until now. Only a call that is trapped at that very moment can be miscounted.
void call_probes_narrow(struct call_probes *probes, unsigned counter);

// Takes a counter's probes out. That is slow, and goes on in the background.
void call_probes_detach(struct call_probes *probes, unsigned counter);
bool call_probes_are_detaching(struct call_probes *probes);

uint64_t call_probes_count(const struct call_probes *probes, unsigned counter);
// How often any probe has trapped a process outside the target.
uint64_t call_probes_strangers_hits(const struct call_probes *probes);

// What one hit costs the target, as timed on a function of our own that begins alike; 0 if that
// could not be done.
uint64_t call_probes_hit_ns(struct call_probes *probes, const struct binary *binary,
                            uint64_t elf_addr);
