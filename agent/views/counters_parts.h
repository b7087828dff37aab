// The parts of the counters view.
#pragma once

#include "events/metrics.h"
#include "views/counters.h"

struct event_total {
    double count; // scaled to the whole time; NaN where there is no telling
    uint64_t samples;
    double counted_share; // NaN in imported data
    bool estimated;       // from samples
    bool starved;         // it never had a counter
};

// By event id; the caller frees it. Counted totals are of the whole recording, so under a filter
// they give way to sums of samples.
struct event_total *counters_totals(struct selection *selection);

// Whether no filter is set.
bool counters_cover_all(const struct selection *selection);

// Counts by event id, as the formulas take them.
struct event_counts {
    const struct profile *profile;
    const double *counts;
    double cpu_s;
    // They are sums of samples, and a ratio of a few samples is noise.
    bool few_samples_matter;
};

struct role_counts counters_by_role(const struct event_counts *counts);
const struct family *counters_family(const struct profile *profile);

// The event that plays a role, or 0.
uint32_t counters_event_for(const struct profile *profile, const char *role);

// {"time_s", "metrics"}: each metric, the resident size and the page faults over time.
json_t *counters_series(struct selection *selection);

// Where sampled loads found their data, and how long they took.
json_t *counters_loads(struct selection *selection);

void counters_print_view(const json_t *reply, unsigned width, GString *out);
