// A series thread by thread, for timelines. A track lists one thread's rows and has the sums of
// small blocks of them, so that drawing it costs about as much as it has steps. Tracks are built
// when first needed, and grow with the series.
#pragma once

#include "profile/series_index.h"

struct tracks *tracks_create(void);
void tracks_destroy(struct tracks *tracks);
size_t tracks_bytes(const struct tracks *tracks);
void tracks_reclassified(struct tracks *tracks, size_t first_row);

// In file order; NULL if there are none.
const uint32_t *series_thread_rows(struct series *series, uint32_t thread, size_t *count);

#define ALL_THREADS UINT32_MAX

// Equal steps of time. Each array has an entry for each step, and `samples` may be NULL.
struct buckets {
    uint64_t from_ns;
    uint64_t to_ns;
    size_t count;
    double *values;
    double *spin_ns;
    double *samples;
};

// Adds a sample to the step that it falls in.
void buckets_add(const struct buckets *buckets, const struct sample *sample);

// Adds the rows of one thread, or of all, a block at a time wherever a block lies in one step.
void series_bucket(struct series *series, uint32_t thread, const struct buckets *buckets);
