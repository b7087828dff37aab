// Perf events that are opened, switched on and read together: either on whole CPUs, or on every
// thread of some processes and all that those start. Their records share one ring on each CPU.
#pragma once

#include "capture/perf_ring.h"
#include "events/plan.h"

struct event_set;

// Events begin switched off.
struct event_set *event_set_create(void);
void event_set_destroy(struct event_set *set); // accepts NULL; the drain keeps the rings

// Before anything is opened. `tag` is the caller's name for the event, and is not 0.
void event_set_add(struct event_set *set, const struct event_attr *event, uint32_t tag);

// After the events are added and before they are opened. They must all have one sample_type, to
// which PERF_RING_SAMPLE_TYPE is added. A stack copy is shortened to suit a small ring.
struct error *event_set_map_rings(struct event_set *set, struct drain *drain,
                                  struct ring_request request);

// How the records in the rings are laid out.
const struct perf_event_attr *event_set_layout(const struct event_set *set);

// Runs for each descriptor that is opened from now on.
typedef struct error *(*event_opened_hook)(void *context, int fd, uint32_t tag);
void event_set_on_open(struct event_set *set, event_opened_hook hook, void *context);

// Skips the CPUs that are open already.
struct error *event_set_open_cpus(struct event_set *set, const GArray *cpus);
bool event_set_covers_all_cpus(const struct event_set *set);

// A thread that starts meanwhile may both inherit the events and be opened: see
// event_set_is_repeat().
struct error *event_set_open_process(struct event_set *set, uint32_t pid);

// Whether this thread's records of the same event on this CPU also come under another `perf_id`.
bool event_set_is_repeat(struct event_set *set, uint64_t perf_id, uint32_t tid);
void event_set_forget_thread(struct event_set *set, uint32_t tid);

// 0 for an id that is not this set's.
uint32_t event_set_tag_of(const struct event_set *set, uint64_t perf_id);

void event_set_enable(struct event_set *set, bool enabled);
void event_set_change_period(struct event_set *set, uint32_t tag, uint64_t period);

struct event_totals {
    uint64_t value, enabled_ns, running_ns, lost;
};

// Costs a system call for each descriptor.
struct event_totals event_set_read(const struct event_set *set, uint32_t tag);
