#include "profile/series_index.h"

#include <string.h>

#define BLOCK_ROWS 1024
#define TRACK_BLOCK_ROWS 64
// Checkpoints then take a quarter of the memory that the rows do.
#define ROWS_PER_KEY 16
#define SHORTEST_STRIDE 16384

// The sums of all rows before `row`.
struct checkpoint {
    size_t row;
    size_t key_count;
    struct sum *sums;
};

struct track_block {
    struct time_span span;
    uint64_t value;
    uint64_t spin_ns;
    uint64_t samples;
};

// The rows of one thread. The track of all threads has no list of them.
struct track {
    TABLE(uint32_t) rows;
    TABLE(struct track_block) blocks;
};

struct series_index {
    TABLE(struct time_span) blocks;
    TABLE(struct checkpoint) checkpoints[DIMENSION_COUNT];
    struct track whole;
    TABLE(struct track) tracks;
    size_t tracked_rows;
    size_t checkpoint_bytes;
};

struct series_index *series_index_create(void)
{
    return g_new0(struct series_index, 1);
}

static void drop_checkpoints(struct series_index *index, size_t first_row)
{
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        typeof(*index->checkpoints) *kept = &index->checkpoints[dimension];
        while (kept->count && kept->at[kept->count - 1].row > first_row) {
            index->checkpoint_bytes -= kept->at[kept->count - 1].key_count * sizeof(struct sum);
            g_free(kept->at[kept->count - 1].sums);
            TABLE_RESIZE(*kept, kept->count - 1);
        }
    }
}

void series_index_destroy(struct series_index *index)
{
    drop_checkpoints(index, 0);
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        TABLE_FREE(index->checkpoints[dimension]);
    for (size_t i = 0; i < index->tracks.count; i++) {
        TABLE_FREE(index->tracks.at[i].rows);
        TABLE_FREE(index->tracks.at[i].blocks);
    }
    TABLE_FREE(index->tracks);
    TABLE_FREE(index->whole.blocks);
    TABLE_FREE(index->blocks);
    g_free(index);
}

size_t series_index_bytes(const struct series_index *index)
{
    return index->checkpoint_bytes + 2 * TABLE_BYTES(index->whole.blocks) +
           index->tracked_rows * sizeof(uint32_t);
}

static size_t track_row(const struct track *track, size_t position)
{
    return track->rows.at ? track->rows.at[position] : position;
}

static void drop_track_blocks(struct track *track, size_t first_row)
{
    size_t count = track->blocks.count;
    while (count && track_row(track, count * TRACK_BLOCK_ROWS - 1) >= first_row)
        count--;
    if (count < track->blocks.count)
        TABLE_RESIZE(track->blocks, count);
}

void series_reclassified(struct series *series, size_t first_row)
{
    struct series_index *index = series->index;
    drop_checkpoints(index, first_row);
    drop_track_blocks(&index->whole, first_row);
    for (size_t i = 0; i < index->tracks.count; i++)
        drop_track_blocks(&index->tracks.at[i], first_row);
}

size_t series_key_count(const struct series *series, enum dimension dimension)
{
    if (dimension == BY_STACK)
        return series->stacks.count;
    return dimension == BY_THREAD ? series->thread_count : series->cpu_count;
}

static inline uint32_t key_of(const struct series *series, enum dimension dimension, size_t row)
{
    if (dimension == BY_CPU)
        return series->cpus.at[row];
    return dimension == BY_STACK ? series->slots.at[row] : series->threads.at[row];
}

static inline uint64_t value_of(const struct series *series, const struct weight *weight)
{
    return series->timed ? weight->ns : weight->events;
}

static inline void add_weight(struct sum *sum, const struct series *series, size_t row,
                              const struct weight *weight)
{
    sum->value += value_of(series, weight);
    sum->samples += weight->samples;
    sum->events += weight->events;
    sum->class_ns[series->classes.at[row]] += weight->ns;
}

static void add_rows(const struct series *series, enum dimension dimension, size_t first,
                     size_t end, struct sum *sums)
{
    for (size_t row = first; row < end; row++)
        add_weight(&sums[key_of(series, dimension, row)], series, row, series_weight(series, row));
}

// A sample occupies one nanosecond, so that every span is half open.
static inline void widen(struct time_span *span, const struct series *series, size_t row)
{
    span->start_ns = MIN(span->start_ns, series->times_ns.at[row]);
    span->end_ns =
        MAX(span->end_ns, series->times_ns.at[row] + MAX(series_duration(series, row), 1));
}

// Rows after the last whole block have none.
static void extend_blocks(struct series *series)
{
    struct series_index *index = series->index;
    while ((index->blocks.count + 1) * BLOCK_ROWS <= series->count) {
        struct time_span span = {UINT64_MAX, 0};
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            widen(&span, series, index->blocks.count * BLOCK_ROWS + i);
        TABLE_APPEND(index->blocks, span);
    }
}

static void extend_checkpoints(struct series *series, enum dimension dimension, size_t end)
{
    typeof(*series->index->checkpoints) *kept = &series->index->checkpoints[dimension];
    size_t key_count = series_key_count(series, dimension);
    size_t stride = MAX(SHORTEST_STRIDE, key_count * ROWS_PER_KEY);
    if (!kept->count)
        TABLE_APPEND(*kept, {0});
    for (struct checkpoint last; last = kept->at[kept->count - 1], last.row + stride <= end;) {
        struct checkpoint next = {last.row + stride, key_count, g_new0(struct sum, key_count)};
        if (last.sums)
            memcpy(next.sums, last.sums, last.key_count * sizeof(struct sum));
        add_rows(series, dimension, last.row, next.row, next.sums);
        series->index->checkpoint_bytes += key_count * sizeof(struct sum);
        TABLE_APPEND(*kept, next);
    }
}

static void add_run(struct series *series, enum dimension dimension, size_t first, size_t end,
                    struct sum *sums)
{
    if (end - first < SHORTEST_STRIDE) {
        add_rows(series, dimension, first, end, sums);
        return;
    }
    extend_checkpoints(series, dimension, end);
    const struct checkpoint *low = series->index->checkpoints[dimension].at;
    const struct checkpoint *high = low + series->index->checkpoints[dimension].count - 1;
    while (high->row > end)
        high--;
    while (low < high && low->row < first)
        low++;
    if (low == high) {
        add_rows(series, dimension, first, end, sums);
        return;
    }
    for (size_t key = 0; key < high->key_count; key++) {
        sum_add(&sums[key], &high->sums[key]);
        if (key < low->key_count)
            sum_subtract(&sums[key], &low->sums[key]);
    }
    add_rows(series, dimension, first, low->row, sums);
    add_rows(series, dimension, high->row, end, sums);
}

static int compare_to_span(const void *time, const void *span)
{
    const struct time_span *range = span;
    uint64_t ns = *(const uint64_t *)time;
    return (ns >= range->end_ns) - (ns < range->start_ns);
}

static inline bool passes_masks(const struct series *series, const struct row_filter *filter,
                                size_t row)
{
    const uint8_t *const *masks = filter->masks;
    if ((masks[BY_THREAD] && !masks[BY_THREAD][series->threads.at[row]]) ||
        (masks[BY_STACK] && !masks[BY_STACK][series->slots.at[row]]) ||
        (masks[BY_CPU] && !masks[BY_CPU][series->cpus.at[row]]))
        return false;
    if (!filter->spans)
        return true;
    const GArray *spans = filter->spans[series->threads.at[row]];
    return spans && bsearch(&series->times_ns.at[row], spans->data, spans->len,
                            sizeof(struct time_span), compare_to_span);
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
    sample->value = value_of(series, &sample->weight);
    return true;
}

enum overlap { OVERLAP_NONE, OVERLAP_PART, OVERLAP_WHOLE };

static enum overlap block_overlap(const struct series *series, const struct row_filter *filter,
                                  size_t block)
{
    if (filter->from_ns == 0 && filter->to_ns == UINT64_MAX)
        return OVERLAP_WHOLE;
    if (block >= series->index->blocks.count)
        return OVERLAP_PART;
    struct time_span span = series->index->blocks.at[block];
    if (span.start_ns >= filter->to_ns || span.end_ns <= filter->from_ns)
        return OVERLAP_NONE;
    return span.start_ns >= filter->from_ns && span.end_ns <= filter->to_ns ? OVERLAP_WHOLE
                                                                            : OVERLAP_PART;
}

// Finds the next run of blocks that lie alike to the range, and gives its end.
static size_t run_end(struct series *series, const struct row_filter *filter, size_t first,
                      enum overlap *overlap)
{
    if (filter->from_ns || filter->to_ns != UINT64_MAX)
        extend_blocks(series);
    size_t end = first;
    *overlap = block_overlap(series, filter, first / BLOCK_ROWS);
    while (end < series->count && block_overlap(series, filter, end / BLOCK_ROWS) == *overlap)
        end += BLOCK_ROWS;
    return MIN(end, series->count);
}

void series_sum(struct series *series, enum dimension dimension, const struct row_filter *filter,
                struct sum *sums)
{
    // A mask on the dimension itself can wait until the sums are known.
    struct row_filter others = *filter;
    others.masks[dimension] = NULL;
    bool by_time_only = !others.masks[BY_STACK] && !others.masks[BY_THREAD] &&
                        !others.masks[BY_CPU] && !others.spans;
    enum overlap overlap = OVERLAP_NONE;
    for (size_t first = 0, end = 0; first < series->count; first = end) {
        end = run_end(series, filter, first, &overlap);
        if (overlap == OVERLAP_WHOLE && by_time_only) {
            add_run(series, dimension, first, end, sums);
            continue;
        }
        struct sample sample;
        for (size_t row = first; overlap != OVERLAP_NONE && row < end; row++)
            if (passes_masks(series, &others, row) &&
                cut_to_range(series, row, filter->from_ns, filter->to_ns, &sample))
                add_weight(&sums[key_of(series, dimension, row)], series, row, &sample.weight);
    }
    for (size_t key = 0; filter->masks[dimension] && key < series_key_count(series, dimension);
         key++)
        if (!filter->masks[dimension][key])
            sums[key] = (struct sum){0};
}

void series_walk(struct series *series, const struct row_filter *filter,
                 void (*visit)(struct sample *sample, void *context), void *context)
{
    enum overlap overlap = OVERLAP_NONE;
    struct sample sample = {.series = series};
    for (size_t first = 0, end = 0; first < series->count; first = end) {
        end = run_end(series, filter, first, &overlap);
        for (size_t row = first; overlap != OVERLAP_NONE && row < end; row++) {
            if (!passes_masks(series, filter, row) ||
                !cut_to_range(series, row, filter->from_ns, filter->to_ns, &sample))
                continue;
            sample.row = row;
            sample.thread = series->threads.at[row];
            sample.cpu = series->cpus.at[row];
            sample.stack = series_stack(series, row);
            visit(&sample, context);
        }
    }
}

static inline size_t bucket_at(const struct buckets *buckets, uint64_t time_ns)
{
    double steps = (double)(time_ns - buckets->from_ns) * (double)buckets->count /
                   (double)(buckets->to_ns - buckets->from_ns);
    return MIN((size_t)steps, buckets->count - 1);
}

void buckets_spread(const struct buckets *buckets, double *steps, struct time_span span,
                    double amount)
{
    span.end_ns = MAX(span.end_ns, span.start_ns + 1);
    if (span.start_ns >= buckets->to_ns || span.end_ns <= buckets->from_ns)
        return;
    double step_ns = (double)(buckets->to_ns - buckets->from_ns) / (double)buckets->count;
    double start = ((double)span.start_ns - (double)buckets->from_ns) / step_ns;
    double end = start + (double)(span.end_ns - span.start_ns) / step_ns;
    size_t last = bucket_at(buckets, MIN(span.end_ns, buckets->to_ns) - 1);
    for (size_t step = bucket_at(buckets, MAX(span.start_ns, buckets->from_ns));
         end > start && step <= last; step++)
        steps[step] +=
            amount * MAX(MIN(end, (double)step + 1) - MAX(start, (double)step), 0) / (end - start);
}

static inline void add_to_step(const struct buckets *buckets, size_t step, uint64_t value,
                               uint64_t spin_ns, uint64_t samples)
{
    buckets->values[step] += (double)value;
    if (buckets->spin_ns)
        buckets->spin_ns[step] += (double)spin_ns;
    if (buckets->samples)
        buckets->samples[step] += (double)samples;
}

void buckets_add(const struct buckets *buckets, const struct sample *sample)
{
    if (sample->duration_ns)
        buckets_spread(buckets, buckets->values,
                       (struct time_span){sample->time_ns, sample->time_ns + sample->duration_ns},
                       (double)sample->value);
    else if (sample->time_ns >= buckets->from_ns && sample->time_ns < buckets->to_ns)
        add_to_step(buckets, bucket_at(buckets, sample->time_ns), sample->value,
                    sample->time_class == TIME_SPIN ? sample->weight.ns : 0,
                    sample->weight.samples);
}

static struct track *track_of(struct series *series, uint32_t thread, size_t *row_count)
{
    struct series_index *index = series->index;
    struct track *track = &index->whole;
    *row_count = series->count;
    if (thread != ALL_THREADS) {
        TABLE_RESIZE(index->tracks,
                     MAX(index->tracks.count, MAX(series->thread_count, thread + 1)));
        for (; index->tracked_rows < series->count; index->tracked_rows++)
            TABLE_APPEND(index->tracks.at[series->threads.at[index->tracked_rows]].rows,
                         index->tracked_rows);
        track = &index->tracks.at[thread];
        *row_count = track->rows.count;
    }
    while ((track->blocks.count + 1) * TRACK_BLOCK_ROWS <= *row_count) {
        struct track_block block = {.span = {UINT64_MAX, 0}};
        for (size_t i = 0; i < TRACK_BLOCK_ROWS; i++) {
            size_t row = track_row(track, track->blocks.count * TRACK_BLOCK_ROWS + i);
            const struct weight *weight = series_weight(series, row);
            widen(&block.span, series, row);
            block.value += value_of(series, weight);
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

void series_bucket(struct series *series, uint32_t thread, const struct buckets *buckets)
{
    size_t row_count = 0;
    const struct track *track = track_of(series, thread, &row_count);
    for (size_t block = 0; block * TRACK_BLOCK_ROWS < row_count; block++) {
        if (block < track->blocks.count && add_whole_block(buckets, &track->blocks.at[block]))
            continue;
        struct sample sample;
        for (size_t i = block * TRACK_BLOCK_ROWS;
             i < MIN((block + 1) * TRACK_BLOCK_ROWS, row_count); i++)
            if (cut_to_range(series, track_row(track, i), buckets->from_ns, buckets->to_ns,
                             &sample))
                buckets_add(buckets, &sample);
    }
}
