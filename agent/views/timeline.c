#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "profile/groups.h"
#include "profile/tracks.h"
#include "views/diagnoses.h"
#include "views/threads.h"
#include "views/timeline_text.h"

#define DEFAULT_BUCKETS 100
#define DEFAULT_LANES 50
#define MOST_BUCKETS 100000
#define MOST_CELLS 2000000
#define MOST_TASK_NAMES 1000
// Finer than any screen shows, and short on the wire.
#define LEVELS 1000.0

enum lane_series { RUNNING, SPIN, RUNNABLE, WAITING, SAMPLES, SERIES_COUNT };
static const char *const series_names[] = {"running", "spin", "runnable", "waiting", "samples"};

struct lane {
    double *series[SERIES_COUNT];
    json_t *tasks;
    uint64_t last_task_end_ns;
};

struct timeline {
    struct selection *selection; // of time on a CPU, or of an event
    struct buckets grid;
    struct lane *lanes; // the whole, then the page of threads
    size_t lane_count;
    uint32_t *lane_of; // by thread; 0 for none of its own
};

static struct buckets buckets_of(const struct timeline *timeline, size_t lane)
{
    struct buckets buckets = timeline->grid;
    buckets.values = timeline->lanes[lane].series[RUNNING];
    buckets.spin_ns = timeline->lanes[lane].series[SPIN];
    buckets.samples = timeline->lanes[lane].series[SAMPLES];
    return buckets;
}

static void add_sample(const struct sample *sample, void *context)
{
    const struct timeline *timeline = context;
    struct buckets whole = buckets_of(timeline, 0);
    struct buckets own = buckets_of(timeline, timeline->lane_of[sample->thread]);
    buckets_add(&whole, sample);
    if (timeline->lane_of[sample->thread])
        buckets_add(&own, sample);
}

static void add_running(struct timeline *timeline)
{
    struct selection *selection = timeline->selection;
    const struct profile *profile = selection->profile;
    struct series *series = profile->events.at[selection->event].samples;
    if (selection_filters_rows(selection)) {
        selection_walk(selection, add_sample, timeline);
        return;
    }
    struct buckets whole = buckets_of(timeline, 0);
    bool by_thread = selection->query->pids || selection->query->tids;
    if (!by_thread)
        series_bucket(series, ALL_THREADS, &whole);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        struct buckets own = buckets_of(timeline, timeline->lane_of[thread]);
        if (by_thread && selection_has_thread(selection, thread))
            series_bucket(series, thread, &whole);
        if (timeline->lane_of[thread])
            series_bucket(series, thread, &own);
    }
}

static double step_ns(const struct timeline *timeline)
{
    return (double)(timeline->grid.to_ns - timeline->grid.from_ns) / (double)timeline->grid.count;
}

// From this moment on, each step holds `change` more.
static void add_change(const struct timeline *timeline, double *changes, uint64_t time_ns,
                       double change)
{
    double steps = ((double)time_ns - (double)timeline->grid.from_ns) / step_ns(timeline);
    double position = CLAMP(steps, 0, (double)timeline->grid.count);
    size_t step = (size_t)position;
    changes[step] += change * (1 - (position - (double)step));
    changes[step + 1] += change * (position - (double)step);
}

// A span costs the same however many steps it crosses, since only its two ends are noted until
// add_up_changes().
static void spread(const struct timeline *timeline, uint32_t thread, enum lane_series series,
                   struct time_span span, double ns)
{
    uint64_t end_ns = MAX(span.end_ns, span.start_ns + NS_PER_US);
    double per_step = ns * step_ns(timeline) / (double)(end_ns - span.start_ns);
    for (size_t lane = timeline->lane_of[thread];; lane = 0) {
        add_change(timeline, timeline->lanes[lane].series[series], span.start_ns, per_step);
        add_change(timeline, timeline->lanes[lane].series[series], end_ns, -per_step);
        if (!lane)
            break;
    }
}

static void add_up_changes(const struct timeline *timeline)
{
    for (size_t lane = 0; lane < timeline->lane_count; lane++)
        for (int series = RUNNABLE; series <= WAITING; series++)
            for (size_t step = 1; step < timeline->grid.count; step++)
                timeline->lanes[lane].series[series][step] +=
                    timeline->lanes[lane].series[series][step - 1];
}

static void add_wait(const struct sample *wait, void *context)
{
    const struct timeline *timeline = context;
    const char *kind =
        timeline->selection->profile->wait_objects.at[wait->series->waits.at[wait->row].object]
            .kind;
    spread(timeline, wait->thread, strcmp(kind, "preempted") == 0 ? RUNNABLE : WAITING,
           (struct time_span){wait->time_ns, wait->time_ns + wait->duration_ns},
           (double)wait->value);
}

// Waits say when. The scheduler's totals, which only say how much, stand in where there are none.
static void add_waiting(struct timeline *timeline)
{
    const struct selection *selection = timeline->selection;
    if (selection->profile->waits->count) {
        AUTO_SELECTION waits = selection_like(selection, METRIC_WAIT, 0);
        selection_walk(waits, add_wait, timeline);
        return;
    }
    const GPtrArray *records =
        profile_records(selection->profile, &result__thread_times__descriptor);
    for (unsigned i = 0; !selection_filters_rows(selection) && i < records->len; i++) {
        const Result__ThreadTimes *times = records->pdata[i];
        struct time_span span = {times->start_ns, times->end_ns};
        bool in_view = span.start_ns < timeline->grid.to_ns && span.end_ns > timeline->grid.from_ns;
        for (size_t row = 0; in_view && row < times->n_thread_ids; row++) {
            if (!selection_has_thread(selection, times->thread_ids[row]))
                continue;
            spread(timeline, times->thread_ids[row], RUNNABLE, span,
                   (double)times->runnable_us[row] * NS_PER_US);
            spread(timeline, times->thread_ids[row], WAITING, span,
                   (double)times->blocked_us[row] * NS_PER_US);
        }
    }
}

// Tasks too short to see join the one before them, so a lane has about as many as it has buckets.
static void add_task(const struct timeline *timeline, struct lane *lane,
                     const struct profile_task *task)
{
    json_t *last = json_array_get(lane->tasks, json_array_size(lane->tasks) - 1);
    double last_start_ns = json_number_value(json_object_get(last, "start_s")) * NS_PER_S;
    bool joins = last && (double)MAX(task->end_ns, lane->last_task_end_ns) <
                             last_start_ns + step_ns(timeline);
    if (joins) {
        lane->last_task_end_ns = MAX(lane->last_task_end_ns, task->end_ns);
        json_object_set_new(last, "end_s", json_seconds(lane->last_task_end_ns));
        json_object_set_new(last, "count",
                            json_integer(json_integer_value(json_object_get(last, "count")) + 1));
        return;
    }
    lane->last_task_end_ns = task->end_ns;
    json_array_append_new(lane->tasks, json_pack("{s:s,s:o,s:o,s:i}", "name", task->name, "start_s",
                                                 json_seconds(task->start_ns), "end_s",
                                                 json_seconds(task->end_ns), "count", 1));
}

// Gives the names of all tasks.
static json_t *add_tasks(const struct timeline *timeline)
{
    const struct profile *profile = timeline->selection->profile;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    json_t *names = json_array();
    for (size_t i = 0; i < profile->tasks.count; i++) {
        const struct profile_task *task = &profile->tasks.at[i];
        if (json_array_size(names) < MOST_TASK_NAMES && g_hash_table_add(seen, (void *)task->name))
            json_array_append_new(names, json_string(task->name));
        struct lane *lane = &timeline->lanes[timeline->lane_of[task->thread]];
        bool visible = lane != timeline->lanes && task->start_ns < timeline->grid.to_ns &&
                       task->end_ns >= timeline->grid.from_ns;
        if (visible && json_array_size(lane->tasks) < MOST_CELLS / timeline->lane_count)
            add_task(timeline, lane, task);
    }
    return names;
}

static json_t *lane_to_json(const struct timeline *timeline, const struct lane *lane)
{
    json_t *out = json_object();
    for (int series = 0; series < SERIES_COUNT; series++) {
        const double *steps = lane->series[series];
        size_t first_used = 0;
        while (steps && first_used < timeline->grid.count && steps[first_used] == 0)
            first_used++;
        if (!steps || (first_used == timeline->grid.count && series != RUNNING))
            continue;
        bool counts = series == SAMPLES || (series == RUNNING && !timeline->selection->timed);
        json_t *numbers = json_array();
        for (size_t i = 0; i < timeline->grid.count; i++) {
            double number =
                counts ? steps[i] : round(steps[i] / step_ns(timeline) * LEVELS) / LEVELS;
            json_array_append_new(numbers, counts || number <= 0
                                               ? json_whole((uint64_t)CLAMP(number, 0, 0x1p62))
                                               : json_real(number));
        }
        json_object_set_new(out, series_names[series], numbers);
    }
    if (json_array_size(lane->tasks))
        json_object_set(out, "tasks", lane->tasks);
    return out;
}

static json_t *pauses_of(const struct profile *profile)
{
    const GPtrArray *pauses = profile_records(profile, &result__pause__descriptor);
    json_t *rows = json_array();
    for (unsigned i = 0; i < pauses->len; i++) {
        const Result__Pause *pause = pauses->pdata[i];
        json_array_append_new(
            rows, json_pack("{s:o,s:o}", "start_s", json_seconds(pause->start_ns), "end_s",
                            json_seconds(pause->end_ns ? pause->end_ns : profile->elapsed_ns)));
    }
    return rows;
}

static void timeline_clear(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->lane_count; i++) {
        for (int series = 0; series < SERIES_COUNT; series++)
            g_free(timeline->lanes[i].series[series]);
        json_decref(timeline->lanes[i].tasks);
    }
    g_free(timeline->lanes);
    g_free(timeline->lane_of);
    selection_destroy(timeline->selection);
}

static struct timeline timeline_of(const struct selection *selection, size_t buckets,
                                   const struct ranked *threads, size_t thread_count)
{
    const struct profile *profile = selection->profile;
    uint64_t to_ns = selection->to_ns == UINT64_MAX ? profile->elapsed_ns + 1 : selection->to_ns;
    struct timeline timeline = {
        .selection = selection_like(selection, METRIC_CPU,
                                    selection->metric == METRIC_WAIT ? profile->time_event
                                                                     : selection->event),
        .grid = {selection->from_ns,
                 to_ns > selection->from_ns + NS_PER_US ? to_ns : selection->from_ns + NS_PER_US,
                 buckets},
        .lanes = g_new0(struct lane, thread_count + 1),
        .lane_count = thread_count + 1,
        .lane_of = g_new0(uint32_t, profile->threads.count),
    };
    for (size_t i = 0; i < timeline.lane_count; i++) {
        for (int series = 0; series < (i ? SAMPLES : SERIES_COUNT); series++)
            timeline.lanes[i].series[series] = g_new0(double, buckets + 2);
        timeline.lanes[i].tasks = json_array();
        if (i)
            timeline.lane_of[threads[i - 1].index] = i;
    }
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        timeline.lane_of[thread] = timeline.lane_of[profile->threads.at[thread].latest];
    return timeline;
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    const struct query *query = selection->query;
    // Lanes are chosen over all of the time, so that they keep their places while it is zoomed.
    struct selection unbounded = *selection;
    unbounded.from_ns = 0;
    unbounded.to_ns = UINT64_MAX;
    AUTO_SELECTION always = selection_like(&unbounded, selection->metric, selection->event);
    AUTO_GROUPS sums = groups_create(selection, GROUP_BY_THREAD);
    g_autoptr(GArray) threads = NULL;
    TRY(threads_rank(always, &threads));
    struct page page = reply_page(reply, query, threads->len, DEFAULT_LANES);
    size_t lane_count = query->no_lanes ? 0 : page.end - page.first;
    uint64_t buckets = query->buckets ? query->buckets : DEFAULT_BUCKETS;
    if (buckets > MOST_BUCKETS || buckets * lane_count > MOST_CELLS)
        return error_new(CODE_USAGE, "give fewer --buckets, a smaller --limit, or --no-lanes",
                         "a timeline has at most %d buckets, and %d over all its lanes",
                         MOST_BUCKETS, MOST_CELLS);
    if (profile->recording->lacks_time)
        diagnose_lack(profile, "times of samples", diagnoses);

    const struct ranked *shown =
        lane_count ? &g_array_index(threads, struct ranked, page.first) : NULL;
    __attribute__((cleanup(timeline_clear))) struct timeline timeline =
        timeline_of(selection, buckets, shown, lane_count);
    if (!profile->recording->lacks_time)
        add_running(&timeline);
    add_waiting(&timeline);
    add_up_changes(&timeline);
    json_t *task_names = add_tasks(&timeline);
    json_t *lanes = json_array();
    for (size_t i = 0; i < lane_count; i++) {
        json_t *lane = json_object();
        reply_set_thread(lane, profile, shown[i].index);
        reply_set_life(lane, profile, shown[i].index);
        json_object_set_new(lane, "value",
                            json_value(selection, groups_find(sums, shown[i].index)->total));
        json_object_update_new(lane, lane_to_json(&timeline, &timeline.lanes[i + 1]));
        json_array_append_new(lanes, lane);
    }
    json_object_update_new(
        reply,
        json_pack("{s:o,s:o,s:o,s:f,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "from_s",
                  json_seconds(timeline.grid.from_ns), "to_s", json_seconds(timeline.grid.to_ns),
                  "elapsed_s", json_seconds(profile->elapsed_ns), "bucket_s",
                  step_ns(&timeline) / NS_PER_S, "buckets", json_whole(buckets), "usable_cpus",
                  json_decimal(MAX(profile->recording->usable_cpus, 0)), "whole",
                  lane_to_json(&timeline, timeline.lanes), "lanes", lanes, "pauses",
                  pauses_of(profile), "marks", reply_marks(profile), "task_names", task_names));
    return NULL;
}

const struct view timeline_view = {
    .name = "timeline",
    .summary = "what each thread did over time, with pauses, marks and tasks",
    .shows_no_code = true,
    .run = run,
    .print = timeline_print,
    .csv_rows = timeline_csv_rows,
};
