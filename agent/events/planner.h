// plan_create() in its steps, and for any machine.
#pragma once

#include "events/probe.h"

struct planner {
    struct probe probe;
    GPtrArray *diagnoses;
    struct request requests[PLAN_MAX_EVENTS];
    unsigned count;
    uint64_t cycles_hz; // as measured, or 0
};

struct error *plan_create_on(const struct machine *machine, const struct analysis *analysis,
                             const GPtrArray *event_texts, uint64_t interval_ns,
                             GPtrArray *diagnoses, struct plan **out);

// Gives each sampled event its period, and returns the interval, which may have been raised.
uint64_t planner_set_periods(struct planner *planner, uint64_t interval_ns);

// Decides which events are also counted, and which are grouped.
void planner_share_counters(struct planner *planner);
