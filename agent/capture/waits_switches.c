#include "base/clock.h"
#include "capture/perf_records.h"
#include "capture/wait_source.h"
#include "capture/waits_watcher.h"
#include "host/proc.h"

#define RING_BYTES (2U << 20)
#define SMALLEST_RING_BYTES (16U << 10)
#define SWITCH_TAG 1

struct thread {
    pid_t pid, tid;
    struct thread_clock clock;
    // Only a guess from /proc until its first switch.
    bool is_guess;
    GQueue sightings;
};

struct switch_waits {
    struct wait_source source;
    struct wait_threshold threshold;
    struct wait_sink sink;
    struct drain *drain;
    struct event_set *events;
    struct watcher *watcher;
    GHashTable *threads; // by tid
    GHashTable *pids;    // a set
    uint64_t started_ns, lost;
};

static void thread_free(void *item)
{
    struct thread *thread = item;
    g_queue_clear_full(&thread->sightings, (GDestroyNotify)sighting_free);
    g_free(thread);
}

static struct thread *find(const struct switch_waits *waits, pid_t tid)
{
    return g_hash_table_lookup(waits->threads, GINT_TO_POINTER(tid));
}

static struct thread *track(struct switch_waits *waits, pid_t pid, pid_t tid,
                            enum thread_state state, uint64_t since_ns)
{
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){pid,
                              tid,
                              {.since_ns = since_ns,
                               .left_cpu_ns = since_ns,
                               .state = state,
                               .preempted = state == THREAD_RUNNABLE,
                               .due_ns = (int64_t)(g_random_int() % waits->threshold.long_ns)}};
    g_hash_table_insert(waits->threads, GINT_TO_POINTER(tid), thread);
    watcher_add(waits->watcher, pid, tid);
    return thread;
}

static void find_threads(struct switch_waits *waits, uint32_t pid, uint64_t now_ns)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    for (unsigned i = 0; i < tids->len; i++) {
        uint32_t tid = g_array_index(tids, uint32_t, i);
        struct proc_stat stat;
        if (proc_read_stat(pid, tid, &stat) && stat.state != 'Z' && !stat.kernel_thread)
            track(waits, (pid_t)pid, (pid_t)tid,
                  stat.state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED, now_ns)
                ->is_guess = true;
    }
}

// The sighting, if any, of the thread's wait from when it left the CPU until `end_ns`.
static struct sighting *take_sighting(struct switch_waits *waits, struct thread *thread,
                                      uint64_t end_ns)
{
    for (struct sighting *fresh; (fresh = watcher_take(waits->watcher));) {
        struct thread *seen = find(waits, fresh->tid);
        if (seen)
            g_queue_push_tail(&seen->sightings, fresh);
        else
            sighting_free(fresh);
    }
    for (struct sighting *oldest;
         (oldest = g_queue_peek_head(&thread->sightings)) && oldest->time_ns <= end_ns;) {
        g_queue_pop_head(&thread->sightings);
        if (oldest->time_ns >= thread->clock.left_cpu_ns)
            return oldest;
        sighting_free(oldest);
    }
    return NULL;
}

static void come_back(struct switch_waits *waits, struct thread *thread, uint64_t now_ns)
{
    struct thread_clock *clock = &thread->clock;
    if (clock->state == THREAD_RUNNING && thread->is_guess) {
        clock->state = THREAD_RUNNABLE;
        clock->preempted = true;
    }
    if (clock->state == THREAD_RUNNING)
        return;
    thread_clock_enter(clock, THREAD_RUNNING, now_ns);
    struct captured_wait wait = {thread->pid, thread->tid, clock->left_cpu_ns, clock->since_ns,
                                 .preempted = clock->preempted};
    wait.weight = weigh_wait(clock, waits->threshold, wait.end_ns - wait.start_ns, g_random_int);
    struct sighting *sighting = take_sighting(waits, thread, now_ns);
    if (!wait.weight.count && !sighting)
        return;
    struct wait_site site = {0};
    if (sighting) {
        site = (struct wait_site){&sighting->call, &sighting->thread->stacks};
        wait.site = &site;
    }
    waits->sink.wait_ended(waits->sink.context, &wait);
    sighting_free(sighting);
}

static void receive(void *context, G_GNUC_UNUSED uint32_t cpu, const void *data, size_t size)
{
    struct switch_waits *waits = context;
    struct capture_record record;
    if (!perf_record_decode(event_set_layout(waits->events), ARCHITECTURE_NATIVE, data, size,
                            &record))
        return;
    if (record.kind == RECORD_LOST)
        waits->lost += record.lost;
    struct thread *thread = find(waits, record.tid);
    if (!thread || record.time_ns < thread->clock.since_ns)
        return;
    if (record.kind == RECORD_SWITCH_IN) {
        come_back(waits, thread, record.time_ns);
    } else if (record.kind == RECORD_SWITCH_OUT &&
               (thread->clock.state == THREAD_RUNNING || thread->is_guess)) {
        thread->clock.state = THREAD_RUNNING;
        thread_clock_leave_cpu(&thread->clock, record.preempted, record.time_ns);
    }
    thread->is_guess = false;
}

static gboolean is_of_process(G_GNUC_UNUSED void *tid, void *thread, void *pid)
{
    return ((const struct thread *)thread)->pid == GPOINTER_TO_INT(pid);
}

static void observe(struct wait_source *source, const struct capture_record *record)
{
    struct switch_waits *waits = (struct switch_waits *)source;
    struct thread *thread = find(waits, record->tid);
    // Another thread than the first ran the program. It has the first one's id now, and is alone.
    if (record->kind == RECORD_EXEC && !thread && waits->started_ns) {
        g_hash_table_foreach_remove(waits->threads, is_of_process, GINT_TO_POINTER(record->pid));
        thread = track(waits, record->pid, record->tid, THREAD_RUNNING,
                       MAX(record->time_ns, waits->started_ns));
    }
    if (record->kind == RECORD_FORK) {
        g_hash_table_add(waits->pids, GINT_TO_POINTER(record->pid));
        if (waits->started_ns && !thread)
            track(waits, record->pid, record->tid, THREAD_RUNNABLE,
                  MAX(record->time_ns, waits->started_ns));
    } else if (thread && (record->kind == RECORD_EXEC || record->kind == RECORD_EXIT)) {
        waits->sink.last_report(waits->sink.context, record, &thread->clock);
    }
    if (record->kind == RECORD_EXIT)
        g_hash_table_remove(waits->threads, GINT_TO_POINTER(record->tid));
}

static void report_threads(struct wait_source *source, uint64_t now_ns, uint64_t old_ns)
{
    struct switch_waits *waits = (struct switch_waits *)source;
    struct capture_record record;
    capture_record_clear(&record);
    record.time_ns = now_ns;
    GHashTableIter all;
    g_hash_table_iter_init(&all, waits->threads);
    for (struct thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);) {
        record.pid = thread->pid;
        record.tid = thread->tid;
        bool is_old = thread->clock.state == THREAD_BLOCKED && thread->clock.left_cpu_ns < old_ns;
        struct sighting *sighting = is_old ? take_sighting(waits, thread, record.time_ns) : NULL;
        waits->sink.report(
            waits->sink.context, &record, &thread->clock,
            sighting ? &(struct wait_site){&sighting->call, &sighting->thread->stacks} : NULL);
        sighting_free(sighting);
    }
}

static gboolean has_gone(void *pid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    return !proc_read_stat(GPOINTER_TO_UINT(pid), 0, &(struct proc_stat){0});
}

static void restart(struct wait_source *source, uint64_t now_ns)
{
    struct switch_waits *waits = (struct switch_waits *)source;
    waits->started_ns = now_ns;
    event_set_enable(waits->events, now_ns != 0);
    watcher_clear(waits->watcher);
    g_hash_table_remove_all(waits->threads);
    g_hash_table_foreach_remove(waits->pids, has_gone, NULL);
    GHashTableIter all;
    g_hash_table_iter_init(&all, waits->pids);
    for (void *pid; now_ns && g_hash_table_iter_next(&all, &pid, NULL);)
        find_threads(waits, GPOINTER_TO_UINT(pid), now_ns);
}

static struct error *add_process(struct wait_source *source, uint32_t pid)
{
    struct switch_waits *waits = (struct switch_waits *)source;
    g_hash_table_add(waits->pids, GUINT_TO_POINTER(pid));
    TRY(event_set_open_process(waits->events, pid));
    if (waits->started_ns)
        find_threads(waits, pid, clock_now_ns());
    return NULL;
}

static uint64_t lost(const struct wait_source *source)
{
    return ((const struct switch_waits *)source)->lost;
}

static void destroy(struct wait_source *source)
{
    struct switch_waits *waits = (struct switch_waits *)source;
    watcher_destroy(waits->watcher);
    event_set_destroy(waits->events);
    g_hash_table_unref(waits->threads);
    g_hash_table_unref(waits->pids);
    g_free(waits);
}

static struct error *open_events(struct switch_waits *waits, bool everything)
{
    struct event_attr event = {.attr = {.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .exclude_kernel = 1,
                                        .context_switch = 1}};
    event_set_add(waits->events, &event, SWITCH_TAG);
    TRY(event_set_map_rings(
        waits->events, waits->drain,
        (struct ring_request){RING_BYTES, SMALLEST_RING_BYTES, false, {receive, waits}}));
    if (!everything)
        return NULL;
    g_autoptr(GArray) pids = proc_all_pids();
    for (unsigned i = 0; i < pids->len; i++)
        g_hash_table_add(waits->pids, GUINT_TO_POINTER(g_array_index(pids, uint32_t, i)));
    return event_set_open_cpus(waits->events, NULL);
}

struct error *waits_switches_create(struct capture *capture, bool everything, struct wait_sink sink,
                                    struct wait_source **out)
{
    struct switch_waits *waits = g_new(struct switch_waits, 1);
    *waits = (struct switch_waits){
        .source = {add_process, observe, restart, report_threads, lost, destroy, &waits->threshold},
        .sink = sink,
        .drain = capture_drain(capture),
        .events = event_set_create(),
        .watcher = watcher_create(),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
        .pids = g_hash_table_new(NULL, NULL),
    };
    // The drain may have a ring that points here even after a failure.
    *out = &waits->source;
    return open_events(waits, everything);
}
