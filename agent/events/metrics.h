// The one table of metrics that are derived from events' totals.
#pragma once

#include "events/family.h"

// A role that no event plays: CPU time in seconds.
#define CPU_SECONDS_ROLE "cpu-seconds"

struct derived_metric {
    const char *name;
    const char *title;
    const char *unit; // ratio, share, hz, per-1000-instructions or per-second
    // The roles to divide. Without them it is a part of top-down, at `topdown_offset`.
    const char *numerator, *denominator;
    double factor;
    double poor_above; // 0 where no value is poor
    const char *meaning;
    const char *analysis; // the one that records its events
    unsigned topdown_offset;
};

// Ends with an empty row.
extern const struct derived_metric derived_metrics[];

// NaN if it cannot be worked out.
double metric_value(const struct derived_metric *metric, const struct family *family,
                    const struct role_counts *counts);

bool metric_is_poor(const struct derived_metric *metric, double value);

// The role of an event that it needs and that `counts` lacks, or NULL.
const char *metric_missing_role(const struct derived_metric *metric, const struct family *family,
                                const struct role_counts *counts);
