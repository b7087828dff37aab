// Loads the bulk data: samples, waits and tasks.
#include <math.h>

#include "base/clock.h"
#include "profile/store.h"

// Far above any real weight, and low enough that sums stay in range.
#define HEAVIEST (UINT64_C(1) << 53)
#define ROW_BYTES 24

struct timed_row {
    uint64_t time_ns;
    size_t row;
};

static int compare_times(const void *a, const void *b)
{
    return ORDER(((const struct timed_row *)a)->time_ns, ((const struct timed_row *)b)->time_ns);
}

// A message's rows in time order, or NULL if there is no room for them.
static struct timed_row *order_rows(struct profile *profile, const int64_t *deltas_us, size_t given,
                                    size_t count)
{
    if (!store_has_room(profile, count * (ROW_BYTES + 2 * sizeof(struct timed_row))))
        return NULL;
    struct timed_row *rows = g_new(struct timed_row, count);
    uint64_t time_us = 0;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        time_us += i < given ? deltas_us[i] : 0;
        rows[i] = (struct timed_row){store_time(profile, MAX((int64_t)time_us, 0), NS_PER_US), i};
        sorted = sorted && (i == 0 || rows[i - 1].time_ns <= rows[i].time_ns);
    }
    if (!sorted)
        qsort(rows, count, sizeof *rows, compare_times);
    return rows;
}

static uint32_t sampled_stack(struct profile *profile, uint64_t file_id)
{
    uint32_t stack = store_id(profile, ID_STACK, file_id);
    return stack ? stack : PROFILE_STACK_UNKNOWN;
}

static struct series *series_for(struct profile *profile, const Result__Samples *samples)
{
    uint32_t id = store_id(profile, ID_EVENT, MAX(samples->event_id, 1));
    struct profile_event *event = &profile->events.at[id];
    // The event's definition may have been lost.
    if (!event->sampled && samples->ns_per_count > 0)
        event->samples->timed = event->measures_time = true;
    event->sampled = true;
    if (event->measures_time && !profile->time_event)
        profile->time_event = id;
    return event->samples;
}

static void load_samples(struct profile *profile, const Result__Samples *samples)
{
    size_t count = samples->n_stack_ids;
    g_autofree struct timed_row *order =
        order_rows(profile, samples->time_us_deltas, samples->n_time_us_deltas, count);
    if (!order)
        return;
    struct series *series = series_for(profile, samples);
    size_t first = series_grow(series, count);
    bool has_accesses = samples->n_latencies || samples->n_data_sources;
    if (has_accesses)
        TABLE_RESIZE(series->accesses, series->count);
    double ns_per_count = samples->ns_per_count > 0 ? fmin(samples->ns_per_count, HEAVIEST) : 0;
    struct weight weight = {0};
    for (size_t i = 0; i < count; i++) {
        size_t at = order[i].row;
        uint64_t period = CLAMP(CELL(samples, periods, at), 1, HEAVIEST);
        if (period != weight.events)
            weight.ns = llround(fmin((double)period * ns_per_count, HEAVIEST));
        weight.events = period;
        weight.samples = CLAMP(CELL(samples, counts, at), 1, HEAVIEST);
        series_set(series, first + i, order[i].time_ns,
                   store_id(profile, ID_THREAD, CELL(samples, thread_ids, at)),
                   CELL(samples, cpus, at), sampled_stack(profile, samples->stack_ids[at]),
                   &weight);
        if (has_accesses)
            series->accesses.at[first + i] = (struct access_detail){CELL(samples, data_sources, at),
                                                                    CELL(samples, latencies, at)};
    }
}

static uint64_t ns_from_us(uint64_t us)
{
    return MIN(us, HEAVIEST / NS_PER_US) * NS_PER_US;
}

static void load_waits(struct profile *profile, const Result__Waits *waits)
{
    size_t count = waits->n_start_us_deltas;
    g_autofree struct timed_row *order = order_rows(profile, waits->start_us_deltas, count, count);
    if (!order)
        return;
    struct series *series = profile->waits;
    size_t first = series_grow(series, count);
    TABLE_RESIZE(series->waits, series->count);
    for (size_t i = 0; i < count; i++) {
        size_t at = order[i].row;
        struct weight weight = {ns_from_us(CELL(waits, weights_us, at)),
                                MIN(CELL(waits, counts, at), HEAVIEST), 1};
        series->classes.at[first + i] = TIME_WAIT;
        series->waits.at[first + i] = (struct wait_detail){
            .duration_ns = ns_from_us(CELL(waits, durations_us, at)),
            .object = store_id(profile, ID_OBJECT, CELL(waits, object_ids, at)),
            .waker_thread = store_id(profile, ID_THREAD, CELL(waits, waker_thread_ids, at)),
            .waker_stack = store_id(profile, ID_STACK, CELL(waits, waker_stack_ids, at)),
        };
        series_set(series, first + i, order[i].time_ns,
                   store_id(profile, ID_THREAD, CELL(waits, thread_ids, at)), 0,
                   sampled_stack(profile, CELL(waits, stack_ids, at)), &weight);
    }
}

static void load_tasks(struct profile *profile, const Result__Tasks *tasks)
{
    size_t count = tasks->n_start_us_deltas;
    g_autofree struct timed_row *order = order_rows(profile, tasks->start_us_deltas, count, count);
    g_autofree const char **names = g_new(const char *, tasks->n_names);
    for (size_t i = 0; i < tasks->n_names; i++)
        names[i] = store_text(profile, tasks->names[i]);
    for (size_t i = 0; order && i < count; i++) {
        size_t at = order[i].row;
        size_t name = CELL(tasks, name_indexes, at);
        if (name < tasks->n_names)
            TABLE_APPEND(profile->tasks,
                         {names[name], store_id(profile, ID_THREAD, CELL(tasks, thread_ids, at)),
                          order[i].time_ns,
                          order[i].time_ns + ns_from_us(CELL(tasks, durations_us, at))});
    }
}

void rows_load(struct profile *profile, const Result__Chunk *chunk)
{
    for (size_t i = 0; i < chunk->n_samples; i++)
        load_samples(profile, chunk->samples[i]);
    for (size_t i = 0; i < chunk->n_waits; i++)
        load_waits(profile, chunk->waits[i]);
    for (size_t i = 0; i < chunk->n_tasks; i++)
        load_tasks(profile, chunk->tasks[i]);
}
