// The kernel refuses with a bare errno, and EPERM alone has half a dozen causes. This finds the one
// that applies, by looking at the settings and trying smaller requests.
#pragma once

#include <stdint.h>

#include "diagnose/error.h"

enum kernel_request {
    REQUEST_TASK_EVENT,   // perf_event_open on a task
    REQUEST_KERNEL_EVENT, // the same with kernel mode included, where user mode alone may work
    REQUEST_CPU_EVENT,    // perf_event_open on a whole CPU
    REQUEST_RING,         // mmap of an event's ring
    REQUEST_BPF,          // making a BPF map, or loading or attaching a program
    REQUEST_THREAD,       // one of our own
    REQUEST_PROCESS,      // reading a process's mappings, memory or root folder
};

// `pid` is the target, or 0 for the caller's own child or no process in particular.
struct error *refusal_explain(enum kernel_request request, int error_number, uint32_t pid)
    __attribute__((returns_nonnull, warn_unused_result));
