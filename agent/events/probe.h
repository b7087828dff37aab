// Tries events on the caller itself, to learn what the kernel and the CPU accept.
#pragma once

#include "events/request.h"

struct probe {
    const struct machine *machine;
    // The first event on any task makes the kernel wait some 20 ms, so whole CPUs are tried where
    // that is allowed.
    bool whole_cpus;
    bool kernel_hidden;
};

// Fails if no event at all may be opened.
struct error *probe_init(struct probe *probe, const struct machine *machine);

// Fills in the attributes' modes and precision, lowering the precision until they open, and drops
// those of a kind of core that lacks the event. An event that can only be counted is marked so.
// `leader`, which may be NULL, is an event to open it under.
struct error *probe_request(const struct probe *probe, struct request *request,
                            const struct plan_event *leader);

// Whether the events, each `copies` times, get counters at once beside the NMI watchdog's.
bool probe_fit(const struct probe *probe, const struct plan_event *const *events, unsigned count,
               unsigned copies);

// Some hypervisors offer a cycle counter that never counts or never interrupts. This spins for
// about 0.1 ms to see, and gives the speed at which it counted.
bool probe_cycles_sample(const struct probe *probe, const struct event_attr *cycles, uint64_t *hz);
