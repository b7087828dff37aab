#include "profile/series.h"

#include <string.h>

#include "profile/tracks.h"

struct series *series_create(void)
{
    struct series *series = g_new0(struct series, 1);
    series->index = series_index_create();
    series->tracks = tracks_create();
    return series;
}

void series_destroy(struct series *series)
{
    if (!series)
        return;
    series_index_destroy(series->index);
    tracks_destroy(series->tracks);
    GArray *tables[] = {
        series->times_ns.array,      series->threads.array,  series->cpus.array,
        series->classes.array,       series->slots.array,    series->weight_indexes.array,
        series->waits.array,         series->accesses.array, series->stacks.array,
        series->slot_of_stack.array, series->weights.array};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_array_unref);
    g_free(series);
}

size_t series_memory_bytes(const struct series *series)
{
    return TABLE_BYTES(series->times_ns) + TABLE_BYTES(series->threads) +
           TABLE_BYTES(series->cpus) + TABLE_BYTES(series->classes) + TABLE_BYTES(series->slots) +
           TABLE_BYTES(series->weight_indexes) + TABLE_BYTES(series->waits) +
           TABLE_BYTES(series->accesses) + TABLE_BYTES(series->stacks) +
           TABLE_BYTES(series->slot_of_stack) + TABLE_BYTES(series->weights) +
           series_index_bytes(series->index) + tracks_bytes(series->tracks);
}

size_t series_grow(struct series *series, size_t count)
{
    series->count += count;
    TABLE_RESIZE(series->times_ns, series->count);
    TABLE_RESIZE(series->threads, series->count);
    TABLE_RESIZE(series->cpus, series->count);
    TABLE_RESIZE(series->classes, series->count);
    TABLE_RESIZE(series->slots, series->count);
    TABLE_RESIZE(series->weight_indexes, series->count);
    return series->count - count;
}

static uint32_t slot_for(struct series *series, uint32_t stack)
{
    if (stack >= series->slot_of_stack.count)
        TABLE_RESIZE(series->slot_of_stack, stack + 1 + stack / 8);
    if (!series->slot_of_stack.at[stack]) {
        TABLE_APPEND(series->stacks, stack);
        series->slot_of_stack.at[stack] = series->stacks.count;
    }
    return series->slot_of_stack.at[stack] - 1;
}

void series_set(struct series *series, size_t row, uint64_t time_ns, uint32_t thread, uint32_t cpu,
                uint32_t stack, const struct weight *weight)
{
    size_t weights = series->weights.count;
    if (!weights || memcmp(&series->weights.at[weights - 1], weight, sizeof *weight) != 0)
        TABLE_APPEND(series->weights, *weight);
    series->times_ns.at[row] = time_ns;
    series->threads.at[row] = thread;
    series->cpus.at[row] = MIN(cpu, UINT16_MAX);
    series->slots.at[row] = slot_for(series, stack);
    series->weight_indexes.at[row] = series->weights.count - 1;
    series->total.ns += weight->ns;
    series->total.events += weight->events;
    series->total.samples += weight->samples;
    series->end_ns = MAX(series->end_ns, time_ns + series_duration(series, row));
    series->cpu_count = MAX(series->cpu_count, series->cpus.at[row] + 1U);
    series->thread_count = MAX(series->thread_count, thread + 1);
}
