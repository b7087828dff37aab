// What a program says of itself through the ITT API: the names of its threads, and its tasks.
#include "base/clock.h"
#include "record/collector.h"
#include "record/tasks/channel.h"
#include "record/tasks/ring.h"
#include "record/tasks/tracker.h"

#define ROWS_PER_MESSAGE 8192
// The last events of a thread may be held up behind a slot that another is still filling.
#define LINGER_NS (100 * NS_PER_MS)

struct tasks {
    struct recording *recording;
    struct tasks_channel *channel;
    struct itt_reader reader;
    struct task_tracker *tracker;
    uint64_t paused_ns; // UINT64_MAX while it records

    // The message being gathered.
    GPtrArray *names;
    GHashTable *name_places; // a name's index plus one
    GArray *name_indexes, *thread_ids, *start_us_deltas, *durations_us;
    uint64_t last_start_us;
};

static void write_rows(struct tasks *tasks, struct recording *recording)
{
    Result__Tasks message = RESULT__TASKS__INIT;
    message.n_names = tasks->names->len;
    message.names = (char **)tasks->names->pdata;
    message.n_name_indexes = message.n_thread_ids = message.n_start_us_deltas =
        message.n_durations_us = tasks->thread_ids->len;
    message.name_indexes = (uint32_t *)tasks->name_indexes->data;
    message.thread_ids = (uint32_t *)tasks->thread_ids->data;
    message.start_us_deltas = (int64_t *)tasks->start_us_deltas->data;
    message.durations_us = (uint64_t *)tasks->durations_us->data;
    if (message.n_names)
        result_writer_add(recording->writer, &message.base, RESULT_ONCE);
    g_hash_table_remove_all(tasks->name_places);
    g_ptr_array_set_size(tasks->names, 0);
    GArray *columns[] = {tasks->name_indexes, tasks->thread_ids, tasks->start_us_deltas,
                         tasks->durations_us};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_array_set_size(columns[i], 0);
    tasks->last_start_us = 0;
}

// Adds the part of the task that lies since the last resume.
static void add_row(void *state, const struct task_span *task)
{
    struct tasks *tasks = state;
    struct recording *recording = tasks->recording;
    uint64_t start_ns = MAX(task->start_ns, recording->resumed_ns);
    uint64_t end_ns = MIN(task->end_ns, tasks->paused_ns);
    if (end_ns <= start_ns)
        return;
    g_autofree char *name = g_utf8_make_valid(task->name, -1);
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(tasks->name_places, name));
    if (!place) {
        g_hash_table_insert(tasks->name_places, name,
                            GUINT_TO_POINTER(place = tasks->names->len + 1));
        g_ptr_array_add(tasks->names, g_steal_pointer(&name));
    }
    uint64_t start_us = pipeline_time(recording->pipeline, start_ns) / NS_PER_US;
    g_array_append_vals(tasks->name_indexes, &(uint32_t){place - 1}, 1);
    g_array_append_vals(
        tasks->thread_ids,
        &(uint32_t){pipeline_thread(recording->pipeline, (pid_t)task->pid, (pid_t)task->tid)}, 1);
    g_array_append_vals(tasks->start_us_deltas, &(uint64_t){start_us - tasks->last_start_us}, 1);
    g_array_append_vals(
        tasks->durations_us,
        &(uint64_t){pipeline_time(recording->pipeline, end_ns) / NS_PER_US - start_us}, 1);
    tasks->last_start_us = start_us;
    if (tasks->thread_ids->len == ROWS_PER_MESSAGE)
        write_rows(tasks, recording);
}

static void rename_thread(struct recording *recording, const struct itt_event *event)
{
    struct capture_record record;
    capture_record_clear(&record);
    record.kind = RECORD_RENAME;
    record.time_ns = event->time_ns;
    record.pid = (pid_t)event->pid;
    record.tid = (pid_t)event->tid;
    record.name = event->name;
    // Once it has an id, the name of a main thread is not taken for that of its process.
    pipeline_thread(recording->pipeline, record.pid, record.tid);
    pipeline_feed(recording->pipeline, &record);
}

// The stream has caught up to `until_ns`, so the threads of the events before it are known.
static void take_events(struct tasks *tasks, struct recording *recording, uint64_t until_ns)
{
    struct itt_event event;
    for (unsigned left = ITT_RING_SLOTS;
         left > 0 && itt_reader_take(&tasks->reader, until_ns, &event); left--) {
        if (event.kind != ITT_THREAD_NAME)
            task_tracker_follow(tasks->tracker, &event);
        else if (task_tracker_knows(tasks->tracker, event.pid, event.tid))
            rename_thread(recording, &event);
    }
}

static void observe(void *state, G_GNUC_UNUSED struct recording *recording,
                    const struct capture_record *record)
{
    struct tasks *tasks = state;
    if (!tasks->channel)
        return;
    if (record->kind == RECORD_FORK || record->kind == RECORD_EXEC)
        task_tracker_begin_thread(tasks->tracker, (uint32_t)record->pid, (uint32_t)record->tid);
    else if (record->kind == RECORD_EXIT)
        task_tracker_end_thread(tasks->tracker, (uint32_t)record->tid, record->time_ns);
}

static void poll_events(void *state, struct recording *recording)
{
    struct tasks *tasks = state;
    if (!tasks->channel)
        return;
    uint64_t now_ns = clock_now_ns();
    if (itt_reader_has_events(&tasks->reader)) {
        drain_catch_up(capture_drain(recording->capture));
        take_events(tasks, recording, now_ns);
    }
    task_tracker_sweep(tasks->tracker, now_ns - LINGER_NS);
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct tasks *tasks = state;
    if (!tasks->channel)
        return;
    take_events(tasks, recording, now_ns);
    if (recording->paused)
        task_tracker_cut(tasks->tracker, now_ns);
    write_rows(tasks, recording);
    uint64_t lost = recording->stop_reason ? itt_reader_lost(&tasks->reader) : 0;
    if (lost)
        diagnoses_add(recording->diagnoses, CODE_SAMPLES_LOST, SEVERITY_WARNING,
                      "mark fewer, longer tasks",
                      "%" G_GUINT64_FORMAT " beginnings and ends of tasks came faster than they "
                      "could be read, so some tasks are missing.",
                      lost);
}

static void set_paused(void *state, struct recording *recording, bool paused)
{
    ((struct tasks *)state)->paused_ns = paused ? recording->paused_ns : UINT64_MAX;
}

static void prepare_launch(void *state, struct recording *recording,
                           struct launch_settings *settings)
{
    struct tasks *tasks = state;
    tasks->channel = tasks_channel_offer(settings);
    if (!tasks->channel)
        return;
    diagnoses_add(recording->diagnoses, CODE_RUNTIME_ADJUSTED, SEVERITY_INFO,
                  "to leave its environment alone, record with --runtime native",
                  "The program is instrumented with the ITT API, so it was given Hotline's "
                  "collector in INTEL_LIBITTNOTIFY64.");
    tasks->recording = recording;
    tasks->reader.shared = tasks_channel_memory(tasks->channel);
    tasks->tracker = task_tracker_create(add_row, tasks);
    tasks->names = g_ptr_array_new_with_free_func(g_free);
    tasks->name_places = g_hash_table_new(g_str_hash, g_str_equal);
    tasks->name_indexes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    tasks->thread_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    tasks->start_us_deltas = g_array_new(FALSE, FALSE, sizeof(int64_t));
    tasks->durations_us = g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

static struct error *start(void *state, struct recording *recording)
{
    struct tasks *tasks = state;
    if (tasks->channel)
        tasks_channel_listen(tasks->channel, recording->uuid);
    return NULL;
}

static void destroy(void *state)
{
    struct tasks *tasks = state;
    if (!tasks->channel)
        return;
    tasks_channel_destroy(tasks->channel);
    task_tracker_destroy(tasks->tracker);
    g_hash_table_unref(tasks->name_places);
    g_ptr_array_unref(tasks->names);
    g_array_unref(tasks->name_indexes);
    g_array_unref(tasks->thread_ids);
    g_array_unref(tasks->start_us_deltas);
    g_array_unref(tasks->durations_us);
}

static bool wanted(const struct recording *recording)
{
    return recording->options->command && recording->options->runtime == RUNTIME_AUTO;
}

const struct collector_type tasks_collector = {
    .state_size = sizeof(struct tasks),
    .wanted = wanted,
    .prepare_launch = prepare_launch,
    .start = start,
    .observe = observe,
    .set_paused = set_paused,
    .poll = poll_events,
    .flush = flush,
    .destroy = destroy,
};
