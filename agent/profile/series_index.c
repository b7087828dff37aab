#include "profile/series_index.h"

#include <string.h>

#include "profile/tracks.h"

#define BLOCK_ROWS 1024
// Checkpoints then take a quarter of the memory that the rows do.
#define ROWS_PER_KEY 16
#define SHORTEST_STRIDE 16384
// Fetching a row by its number costs about as much as passing over this many in a column.
#define FETCH_COST 32

// The sums of all rows before `row`.
struct checkpoint {
    size_t row;
    size_t key_count;
    struct keyed_sum *sums;
};

struct series_index {
    TABLE(struct time_span) blocks;
    TABLE(struct checkpoint) checkpoints[DIMENSION_COUNT];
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
            index->checkpoint_bytes -=
                kept->at[kept->count - 1].key_count * sizeof(struct keyed_sum);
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
    TABLE_FREE(index->blocks);
    g_free(index);
}

size_t series_index_bytes(const struct series_index *index)
{
    return index->checkpoint_bytes + TABLE_BYTES(index->blocks);
}

void series_reclassified(struct series *series, size_t first_row)
{
    drop_checkpoints(series->index, first_row);
    tracks_reclassified(series->tracks, first_row);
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

static inline void add_weight(struct sum *sum, const struct series *series, size_t row,
                              const struct weight *weight)
{
    sum->value += series_value(series, weight);
    sum->samples += weight->samples;
    sum->events += weight->events;
    sum->class_ns[series->classes.at[row]] += weight->ns;
}

static void add_rows(const struct series *series, enum dimension dimension, size_t first,
                     size_t end, struct keyed_sum *sums)
{
    for (size_t row = first; row < end; row++)
        add_weight(&sums[key_of(series, dimension, row)].sum, series, row,
                   series_weight(series, row));
}

// Rows after the last whole block have none.
static void extend_blocks(struct series *series)
{
    struct series_index *index = series->index;
    while ((index->blocks.count + 1) * BLOCK_ROWS <= series->count) {
        struct time_span span = {UINT64_MAX, 0};
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            span_widen(&span, series, index->blocks.count * BLOCK_ROWS + i);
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
        struct checkpoint next = {last.row + stride, key_count,
                                  g_new0(struct keyed_sum, key_count)};
        if (last.sums)
            memcpy(next.sums, last.sums, last.key_count * sizeof(struct keyed_sum));
        add_rows(series, dimension, last.row, next.row, next.sums);
        series->index->checkpoint_bytes += key_count * sizeof(struct keyed_sum);
        TABLE_APPEND(*kept, next);
    }
}

static void add_run(struct series *series, enum dimension dimension, size_t first, size_t end,
                    struct keyed_sum *sums)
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
        sum_add(&sums[key].sum, &high->sums[key].sum);
        if (key < low->key_count)
            sum_subtract(&sums[key].sum, &low->sums[key].sum);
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

// Keeps those of the rows that pass the masks and spans, and gives how many. It goes a column at a
// time and has no branch on a mask's answer, which the processor could not predict.
static size_t keep_passing(const struct series *series, const struct row_filter *filter,
                           uint32_t *rows, size_t count)
{
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        const uint8_t *mask = filter->masks[dimension];
        const uint32_t *keys = dimension == BY_STACK ? series->slots.at : series->threads.at;
        size_t kept = 0;
        for (size_t i = 0; mask && i < count; i++) {
            uint32_t row = rows[kept] = rows[i];
            kept += mask[dimension == BY_CPU ? series->cpus.at[row] : keys[row]] != 0;
        }
        count = mask ? kept : count;
    }
    if (!filter->spans)
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const GArray *spans = filter->spans[series->threads.at[rows[i]]];
        if (spans && bsearch(&series->times_ns.at[rows[i]], spans->data, spans->len,
                             sizeof(struct time_span), compare_to_span))
            rows[kept++] = rows[i];
    }
    return kept;
}

// `rows` has room for a block.
static size_t passing_in_block(const struct series *series, const struct row_filter *filter,
                               size_t first, uint32_t *rows)
{
    for (uint32_t i = 0; i < BLOCK_ROWS; i++)
        rows[i] = first + i;
    return keep_passing(series, filter, rows, MIN(BLOCK_ROWS, series->count - first));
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

static void add_listed(const struct series *series, enum dimension dimension,
                       const struct row_filter *range, const uint32_t *rows, size_t count,
                       struct keyed_sum *sums)
{
    struct sample sample;
    for (size_t i = 0; i < count; i++) {
        struct sum *sum = &sums[key_of(series, dimension, rows[i])].sum;
        if (!range)
            add_weight(sum, series, rows[i], series_weight(series, rows[i]));
        else if (cut_to_range(series, rows[i], range->from_ns, range->to_ns, &sample))
            add_weight(sum, series, rows[i], &sample.weight);
    }
}

// False, with nothing added, if so many threads are selected that a pass over all rows is quicker.
static bool add_few_threads(struct series *series, enum dimension dimension,
                            const struct row_filter *filter, struct keyed_sum *sums)
{
    size_t selected = 0;
    size_t count = 0;
    for (uint32_t thread = 0; thread < series->thread_count; thread++)
        selected += filter->masks[BY_THREAD][thread];
    if (selected * FETCH_COST > series->thread_count)
        return false;
    for (uint32_t thread = 0; thread < series->thread_count; thread++) {
        const uint32_t *listed =
            filter->masks[BY_THREAD][thread] ? series_thread_rows(series, thread, &count) : NULL;
        g_autofree uint32_t *rows = listed ? g_memdup2(listed, count * sizeof *listed) : NULL;
        if (rows)
            add_listed(series, dimension, filter, rows, keep_passing(series, filter, rows, count),
                       sums);
    }
    return true;
}

static void add_passing(struct series *series, enum dimension dimension,
                        const struct row_filter *filter, struct keyed_sum *sums)
{
    bool by_time_only = !filter->masks[BY_STACK] && !filter->masks[BY_THREAD] &&
                        !filter->masks[BY_CPU] && !filter->spans;
    enum overlap overlap = OVERLAP_NONE;
    uint32_t rows[BLOCK_ROWS];
    for (size_t first = 0, end = 0; first < series->count; first = end) {
        end = run_end(series, filter, first, &overlap);
        if (overlap == OVERLAP_WHOLE && by_time_only) {
            add_run(series, dimension, first, end, sums);
            continue;
        }
        for (; overlap != OVERLAP_NONE && first < end; first += BLOCK_ROWS)
            add_listed(series, dimension, overlap == OVERLAP_PART ? filter : NULL, rows,
                       passing_in_block(series, filter, first, rows), sums);
    }
}

void series_sum(struct series *series, enum dimension dimension, const struct row_filter *filter,
                struct keyed_sum *sums)
{
    // A mask on the dimension itself can wait until the sums are known.
    struct row_filter others = *filter;
    others.masks[dimension] = NULL;
    if (!others.masks[BY_THREAD] || !add_few_threads(series, dimension, &others, sums))
        add_passing(series, dimension, &others, sums);
    for (size_t key = 0; filter->masks[dimension] && key < series_key_count(series, dimension);
         key++)
        if (!filter->masks[dimension][key])
            sums[key].sum = (struct sum){0};
}

void series_walk(struct series *series, const struct row_filter *filter,
                 void (*visit)(struct sample *sample, void *context), void *context)
{
    struct sample sample = {.series = series};
    uint32_t rows[BLOCK_ROWS];
    extend_blocks(series);
    for (size_t first = 0; first < series->count; first += BLOCK_ROWS) {
        bool outside = block_overlap(series, filter, first / BLOCK_ROWS) == OVERLAP_NONE;
        size_t count = outside ? 0 : passing_in_block(series, filter, first, rows);
        for (size_t i = 0; i < count; i++) {
            if (!cut_to_range(series, rows[i], filter->from_ns, filter->to_ns, &sample))
                continue;
            sample.row = rows[i];
            sample.thread = series->threads.at[rows[i]];
            sample.cpu = series->cpus.at[rows[i]];
            sample.stack = series_stack(series, rows[i]);
            visit(&sample, context);
        }
    }
}
