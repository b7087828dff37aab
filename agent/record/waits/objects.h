// What a wait is for, as far as its system call tells: a kind, and a lock, file or socket.
#pragma once

#include "capture/bpf/waits_abi.h"
#include "record/recording.h"

struct wait_objects;

struct wait_objects *wait_objects_create(struct recording *recording);
void wait_objects_destroy(struct wait_objects *objects); // accepts NULL

// The id of a WaitObject. `call` is NULL where it is not known.
uint32_t wait_object_of(struct wait_objects *objects, pid_t pid, bool preempted,
                        const struct waited_call *call);

// Writes the new objects, with the names of the variables that they are.
void wait_objects_flush(struct wait_objects *objects);

// What glibc's arguments to a futex give away: "mutex", "join", "semaphore", or else "futex".
// NULL for any other call.
const char *futex_wait_kind(const struct waited_call *call);
