// Finds threads that wait for each other. A glibc mutex holds its owner's id, so a thread that is
// blocked on one, or joins another, points at one thread; a cycle of those is a deadlock.
#pragma once

#include "capture/bpf/waits_abi.h"
#include "record/recording.h"

// Whether the call waits, with no time limit, for a mutex or the end of a thread.
bool waits_for_thread(const struct waited_call *call);

// A thread that has been blocked for a while.
struct stuck_thread {
    pid_t pid, tid;
    uint32_t thread_id, object_id, stack_id;
};

// Of struct stuck_thread. Gives the cycles among them, each an array of struct stuck_thread in
// which each waits for the next.
GPtrArray *deadlocks_find(const GArray *stuck);

void deadlock_write(const struct recording *recording, uint32_t id, const GArray *cycle,
                    uint64_t time_ns);
