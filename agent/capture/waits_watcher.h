// A thread that keeps looking through /proc at where the target's threads are blocked, for the
// source that has no stacks of its own. It takes a twentieth of a CPU at most.
#pragma once

#include "capture/blocked.h"
#include "capture/bpf/waits_abi.h"

struct sighting {
    pid_t tid;
    uint64_t time_ns; // within the wait
    struct waited_call call;
    struct blocked_thread *thread;
};

void sighting_free(struct sighting *sighting); // accepts NULL

struct watcher;

struct watcher *watcher_create(void);
void watcher_destroy(struct watcher *watcher);

// A thread is watched until it is gone, or until watcher_clear().
void watcher_add(struct watcher *watcher, pid_t pid, pid_t tid);
void watcher_clear(struct watcher *watcher);

// The oldest, which the caller then owns, or NULL. No wait is sighted twice.
struct sighting *watcher_take(struct watcher *watcher);
