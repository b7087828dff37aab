// Gathers the rows of a ThreadTimes message from running totals, wherever those come from.
#pragma once

#include "capture/bpf/waits_abi.h"
#include "record/recording.h"

struct thread_totals {
    uint64_t state_ns[THREAD_STATES];
    uint64_t switches;
};

struct thread_times;

struct thread_times *thread_times_create(void);
void thread_times_destroy(struct thread_times *times); // accepts NULL

// Adds what `now` has gained over `reported`, and brings that up to date.
void thread_times_add(struct thread_times *times, uint32_t thread_id,
                      struct thread_totals *reported, const struct thread_totals *now);

// Writes what was added, as the time from the last call, or the last resume, until `now_ns`.
void thread_times_write(struct thread_times *times, const struct recording *recording,
                        uint64_t now_ns);
