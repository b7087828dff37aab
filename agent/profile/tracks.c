#include "profile/tracks.h"

#define WHOLE_BLOCK_ROWS 128
#define THREAD_BLOCK_ROWS 16

struct track_block {
    struct time_span span;
    uint64_t value;
    uint64_t spin_ns;
    uint64_t samples;
};

// The track of all threads has no list of its rows.
struct track {
    TABLE(uint32_t) rows;
    TABLE(struct track_block) blocks;
};

struct tracks {
    struct track whole;
    TABLE(struct track) threads;
    size_t listed_rows;
};

struct tracks *tracks_create(void)
{
    return g_new0(struct tracks, 1);
}

void tracks_destroy(struct tracks *tracks)
{
    for (size_t i = 0; i < tracks->threads.count; i++) {
        TABLE_FREE(tracks->threads.at[i].rows);
        TABLE_FREE(tracks->threads.at[i].blocks);
    }
    TABLE_FREE(tracks->threads);
    TABLE_FREE(tracks->whole.blocks);
    g_free(tracks);
}

size_t tracks_bytes(const struct tracks *tracks)
{
    return TABLE_BYTES(tracks->whole.blocks) +
           tracks->listed_rows *
               (sizeof(uint32_t) + sizeof(struct track_block) / THREAD_BLOCK_ROWS);
}

static inline size_t block_rows(const struct track *track)
{
    return track->rows.at ? THREAD_BLOCK_ROWS : WHOLE_BLOCK_ROWS;
}

static inline size_t track_row(const struct track *track, size_t position)
{
    return track->rows.at ? track->rows.at[position] : position;
}

static void drop_blocks(struct track *track, size_t first_row)
{
    size_t count = track->blocks.count;
    while (count && track_row(track, count * block_rows(track) - 1) >= first_row)
        count--;
    if (count < track->blocks.count)
        TABLE_RESIZE(track->blocks, count);
}

void tracks_reclassified(struct tracks *tracks, size_t first_row)
{
    drop_blocks(&tracks->whole, first_row);
    for (size_t i = 0; i < tracks->threads.count; i++)
        drop_blocks(&tracks->threads.at[i], first_row);
}

static inline size_t bucket_at(const struct buckets *buckets, uint64_t time_ns)
{
    double steps = (double)(time_ns - buckets->from_ns) * (double)buckets->count /
                   (double)(buckets->to_ns - buckets->from_ns);
    return MIN((size_t)steps, buckets->count - 1);
}

static inline void add_to_step(const struct buckets *buckets, size_t step, uint64_t value,
                               uint64_t spin_ns, uint64_t samples)
{
    buckets->values[step] += (double)value;
    buckets->spin_ns[step] += (double)spin_ns;
    if (buckets->samples)
        buckets->samples[step] += (double)samples;
}

void buckets_add(const struct buckets *buckets, const struct sample *sample)
{
    if (sample->time_ns >= buckets->from_ns && sample->time_ns < buckets->to_ns)
        add_to_step(buckets, bucket_at(buckets, sample->time_ns), sample->value,
                    sample->time_class == TIME_SPIN ? sample->weight.ns : 0,
                    sample->weight.samples);
}

const uint32_t *series_thread_rows(struct series *series, uint32_t thread, size_t *count)
{
    struct tracks *tracks = series->tracks;
    TABLE_RESIZE(tracks->threads,
                 MAX(tracks->threads.count, MAX(series->thread_count, thread + 1)));
    for (; tracks->listed_rows < series->count; tracks->listed_rows++)
        TABLE_APPEND(tracks->threads.at[series->threads.at[tracks->listed_rows]].rows,
                     tracks->listed_rows);
    *count = tracks->threads.at[thread].rows.count;
    return tracks->threads.at[thread].rows.at;
}

static struct track *track_of(struct series *series, uint32_t thread, size_t *row_count)
{
    *row_count = series->count;
    if (thread != ALL_THREADS)
        series_thread_rows(series, thread, row_count);
    struct track *track =
        thread == ALL_THREADS ? &series->tracks->whole : &series->tracks->threads.at[thread];
    while ((track->blocks.count + 1) * block_rows(track) <= *row_count) {
        struct track_block block = {.span = {UINT64_MAX, 0}};
        for (size_t i = 0; i < block_rows(track); i++) {
            size_t row = track_row(track, track->blocks.count * block_rows(track) + i);
            const struct weight *weight = series_weight(series, row);
            span_widen(&block.span, series, row);
            block.value += series_value(series, weight);
            block.spin_ns += series->classes.at[row] == TIME_SPIN ? weight->ns : 0;
            block.samples += weight->samples;
        }
        TABLE_APPEND(track->blocks, block);
    }
    return track;
}

// True if that took care of the block's rows.
static bool add_whole_block(const struct buckets *buckets, const struct track_block *block)
{
    if (block->span.start_ns >= buckets->to_ns || block->span.end_ns <= buckets->from_ns)
        return true;
    if (block->span.start_ns < buckets->from_ns || block->span.end_ns > buckets->to_ns)
        return false;
    size_t step = bucket_at(buckets, block->span.start_ns);
    if (step != bucket_at(buckets, block->span.end_ns - 1))
        return false;
    add_to_step(buckets, step, block->value, block->spin_ns, block->samples);
    return true;
}

// One thread's rows lie far apart among many threads', so each would wait for memory.
static inline __attribute__((always_inline)) void
prefetch_block(const struct series *series, const struct track *track, size_t block)
{
    size_t end = MIN((block + 1) * THREAD_BLOCK_ROWS, track->rows.count);
    for (size_t i = block * THREAD_BLOCK_ROWS; i < end; i++) {
        __builtin_prefetch(&series->times_ns.at[track->rows.at[i]]);
        __builtin_prefetch(&series->weight_indexes.at[track->rows.at[i]]);
        __builtin_prefetch(&series->classes.at[track->rows.at[i]]);
    }
}

void series_bucket(struct series *series, uint32_t thread, const struct buckets *buckets)
{
    size_t row_count = 0;
    const struct track *track = track_of(series, thread, &row_count);
    for (size_t block = 0; block * block_rows(track) < row_count; block++) {
        if (block < track->blocks.count && add_whole_block(buckets, &track->blocks.at[block]))
            continue;
        prefetch_block(series, track, block + 1);
        struct sample sample;
        for (size_t i = block * block_rows(track);
             i < MIN((block + 1) * block_rows(track), row_count); i++)
            if (cut_to_range(series, track_row(track, i), buckets->from_ns, buckets->to_ns,
                             &sample))
                buckets_add(buckets, &sample);
    }
}
