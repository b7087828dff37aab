// The rings that perf events write to, as something to drain.
#pragma once

#include <linux/perf_event.h>

#include "capture/drain.h"
#include "diagnose/error.h"

// The fields that every event in such a ring gives its records, so that the time is always in the
// same place. It must also set sample_id_all, and must not ask for PERF_SAMPLE_ID or _CPU.
#define PERF_RING_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ring_request {
    // A power of two. Halved, down to `least_bytes`, until the rings fit the allowance of locked
    // memory.
    size_t bytes, least_bytes;
    // Wake the drain for every record, and not only when a ring is filling.
    bool urgent;
    struct drain_receiver receiver;
};

// Gives the drain a ring for each CPU, and appends to `fds` the descriptors that events name in
// PERF_EVENT_IOC_SET_OUTPUT. Those lay their samples out as `layout` says. Of each stack copy, only
// the part that the kernel filled is passed on.
struct error *perf_rings_open(struct drain *drain, const GArray *cpus,
                              const struct perf_event_attr *layout, struct ring_request *request,
                              GArray *fds);
