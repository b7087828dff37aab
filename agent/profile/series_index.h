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

// Adds the rows that pass to `sums`, which has an entry for each key.
void series_sum(struct series *series, enum dimension dimension, const struct row_filter *filter,
                struct sum *sums);

// Visits the rows that pass. The sample's `stack` is the recorded one.
void series_walk(struct series *series, const struct row_filter *filter,
                 void (*visit)(struct sample *sample, void *context), void *context);

#define ALL_THREADS UINT32_MAX

// Equal steps of time. Each array has an entry for each step, and may be NULL.
struct buckets {
    uint64_t from_ns;
    uint64_t to_ns;
    size_t count;
    double *values;
    double *spin_ns;
    double *samples;
};

// Adds a sample to the step that it falls in, or spreads a wait over those that it crosses.
void buckets_add(const struct buckets *buckets, const struct sample *sample);
// Spreads `amount` evenly over a span, adding to `steps` what falls within the buckets.
void buckets_spread(const struct buckets *buckets, double *steps, struct time_span span,
                    double amount);

// Adds the rows of one thread, or of all, a block at a time wherever a block lies in one step.
void series_bucket(struct series *series, uint32_t thread, const struct buckets *buckets);
