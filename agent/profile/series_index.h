// Sums over a series that cost about the same however long it is.
//
// Rows are cut into blocks that know their earliest and latest time, so a time range is one long
// run of rows and two ragged edges. Running sums for each stack, thread and CPU are kept at
// checkpoints, so most of the run is the difference of two of them. Both are built when first
// needed, and grow with the series.
#pragma once

#include "profile/selection.h"

struct time_span {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct row_filter {
    uint64_t from_ns;
    uint64_t to_ns;
    // Each is NULL to let all through, or tells by thread, CPU or slot which pass.
    const uint8_t *masks[DIMENSION_COUNT];
    // NULL, or by thread: NULL or sorted, disjoint struct time_span in which rows must start.
    GArray *const *spans;
};

struct series_index *series_index_create(void);
void series_index_destroy(struct series_index *index);
size_t series_index_bytes(const struct series_index *index);

// The classes of the rows from this one on have changed.
void series_reclassified(struct series *series, size_t first_row);

// How many slots, threads or CPUs the series knows.
size_t series_key_count(const struct series *series, enum dimension dimension);

// Adds the rows that pass to `sums`, which has an entry for each key. Their `key` is left alone.
void series_sum(struct series *series, enum dimension dimension, const struct row_filter *filter,
                struct keyed_sum *sums);

// Visits the rows that pass. The sample's `stack` is the recorded one.
void series_walk(struct series *series, const struct row_filter *filter,
                 void (*visit)(struct sample *sample, void *context), void *context);

static inline uint64_t series_value(const struct series *series, const struct weight *weight)
{
    return series->timed ? weight->ns : weight->events;
}

// A sample occupies one nanosecond, so that every span is half open.
static inline void span_widen(struct time_span *span, const struct series *series, size_t row)
{
    span->start_ns = MIN(span->start_ns, series->times_ns.at[row]);
    span->end_ns =
        MAX(span->end_ns, series->times_ns.at[row] + MAX(series_duration(series, row), 1));
}

// False if no part of the row lies in the range. A wait counts where it starts.
static inline bool cut_to_range(const struct series *series, size_t row, uint64_t from_ns,
                                uint64_t to_ns, struct sample *sample)
{
    uint64_t start_ns = series->times_ns.at[row];
    uint64_t duration_ns = series_duration(series, row);
    if (start_ns >= to_ns || start_ns + MAX(duration_ns, 1) <= from_ns)
        return false;
    sample->weight = *series_weight(series, row);
    sample->time_ns = MAX(start_ns, from_ns);
    sample->duration_ns = MIN(start_ns + duration_ns, to_ns) - sample->time_ns;
    if (sample->duration_ns < duration_ns)
        sample->weight.ns =
            (unsigned __int128)sample->weight.ns * sample->duration_ns / duration_ns;
    if (start_ns < from_ns)
        sample->weight.events = 0;
    sample->time_class = series->classes.at[row];
    sample->value = series_value(series, &sample->weight);
    return true;
}
