// From what was asked for to what this machine can do. Every attribute in a plan has been opened
// once on the caller itself, so its exclude and precise bits are known to work. Whoever opens it
// for real adds the rest: sample_type (keeping the bits that are set), read_format, inherit,
// disabled, clocks and wakeups.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "diagnose/diagnosis.h"
#include "events/analysis.h"

enum { EVENT_MAX_ATTRS = 4, PLAN_MAX_EVENTS = 32 };

// An event on one kind of core. Only a hybrid CPU has more than one kind.
struct event_attr {
    struct perf_event_attr attr; // with a fixed sample_period
    GArray *cpus;                // see host/cpus.h; NULL for all
    // Attributes with the same number are opened as one group, led by the first. 0 stands alone.
    unsigned group;
};

struct plan_event {
    uint32_t id; // its index plus 1
    char *name;
    const char *role; // "" for none
    uint64_t period;
    bool sampled; // a capture source opens it
    bool counted; // record/counters opens it, for an exact total
    bool measures_time;
    bool hardware;
    struct event_attr attrs[EVENT_MAX_ATTRS];
    unsigned attr_count;
};

struct plan {
    const struct analysis *analysis;
    // The first is sampled, and is the one that views show by default.
    struct plan_event events[PLAN_MAX_EVENTS];
    unsigned event_count;
    uint64_t interval_ns; // after any lowering
    bool kernel_hidden;   // only user mode may be sampled
    // Why a BPF program cannot take these samples ("tracepoints"), or NULL if it can.
    const char *needs_perf_source;
};

// `event_texts` holds each use of -e, and may be NULL. What had to be changed or left out is added
// to `diagnoses`, where one code may occur several times. It fails if nothing can be sampled.
struct error *plan_create(const char *analysis_name, const GPtrArray *event_texts,
                          uint64_t interval_ns, GPtrArray *diagnoses, struct plan **out);
void plan_destroy(struct plan *plan); // accepts NULL

// perf_event_open with close-on-exec. Gives -1 with errno set.
int event_open(const struct perf_event_attr *attr, int tid, int cpu, int group_fd);
