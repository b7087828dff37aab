// The threading analysis: turns what a wait source tells into waits, thread times and deadlocks.
//
// A wait is written when it ends. One that lasts is written in pieces meanwhile, so that it shows
// in a live result and counts if it never ends.
#include "base/clock.h"
#include "capture/wait_source.h"
#include "record/collector.h"
#include "record/thread_times.h"
#include "record/waits_deadlock.h"
#include "record/waits_objects.h"
#include "record/waits_rows.h"

#define LONG_WAIT_NS NS_PER_MS
#define LONGEST_THRESHOLD_NS NS_PER_S
// Above this, the threshold for long waits doubles; it halves again below a quarter of it.
#define MOST_ROWS_PER_S 10000
#define LASTING_NS (500 * NS_PER_MS)
// A piece is at least this share of its wait so far, up to a limit, so idle threads cost few rows.
#define PIECES_PER_AGE 8
#define LONGEST_PIECE_NS (10 * NS_PER_S)
#define STUCK_NS (100 * NS_PER_MS)

struct site_ids {
    uint32_t object_id, stack_id;
    bool has_owner; // it waits for one thread
};

struct track {
    pid_t pid, tid;
    uint32_t thread_id;
    struct thread_totals reported;
    uint64_t written_ns; // its waits are in the result up to here
    uint64_t exited_ns;
    bool began_by_exec; // so its clock has also run for a program that is not in the result

    // The wait that it was last reported in.
    uint64_t open_ns;
    bool preempted, is_open, was_examined;
    struct site_ids site; // zeros until known

    uint64_t woken_ns;
    uint32_t waker_thread_id, waker_stack_id;
};

struct waits {
    struct recording *recording;
    struct wait_source *source;
    bool is_on;
    GHashTable *tracks;     // by tid
    GHashTable *deadlocked; // a set of tids
    struct wait_objects *objects;
    struct thread_times *times;
    GArray *rows;
    uint64_t paced_ns, rows_since_paced;
    uint32_t deadlocks;
};

// With --system, a process that only sleeps never becomes a member.
static bool is_in_target(const struct recording *recording, pid_t pid)
{
    return recording->target.kind == TARGET_SYSTEM ||
           members_contain(recording->members, (uint32_t)pid);
}

// NULL for a thread whose doings do not belong in the result just now.
static struct track *track_of(struct waits *waits, pid_t pid, pid_t tid)
{
    struct recording *recording = waits->recording;
    if (!waits->is_on || recording->awaits_exec || !is_in_target(recording, pid))
        return NULL;
    struct track *track = g_hash_table_lookup(waits->tracks, GINT_TO_POINTER(tid));
    if (!track) {
        track = g_new(struct track, 1);
        *track = (struct track){pid, tid, pipeline_thread(recording->pipeline, pid, tid)};
        g_hash_table_insert(waits->tracks, GINT_TO_POINTER(tid), track);
    }
    return track;
}

static uint64_t until_pause(const struct waits *waits, uint64_t time_ns)
{
    return waits->recording->paused ? MIN(time_ns, waits->recording->paused_ns) : time_ns;
}

static struct site_ids intern_site(struct waits *waits, const struct track *track, bool preempted,
                                   const struct wait_site *site, uint64_t time_ns)
{
    return (struct site_ids){
        wait_object_of(waits->objects, track->pid, preempted, site ? site->call : NULL),
        site ? pipeline_stack(waits->recording->pipeline, track->pid, track->tid, time_ns,
                              site->stacks)
             : STACK_ROOT_NO_USER,
        site && !preempted && waits_for_thread(site->call),
    };
}

// Adds the part of a wait that is not yet written and lies in the recording, if there is one.
static void add_row(struct waits *waits, struct track *track, const struct captured_wait *wait)
{
    uint64_t start_ns = MAX(wait->start_ns, MAX(track->written_ns, waits->recording->resumed_ns));
    uint64_t end_ns = until_pause(waits, wait->end_ns);
    if (end_ns <= start_ns)
        return;
    bool was_reported = track->open_ns == wait->start_ns && track->site.object_id;
    struct site_ids site = was_reported && !wait->site ? track->site
                                                       : intern_site(waits, track, wait->preempted,
                                                                     wait->site, wait->end_ns);
    bool is_cut = start_ns != wait->start_ns || end_ns != wait->end_ns;
    bool has_waker = track->woken_ns >= wait->start_ns && track->woken_ns <= wait->end_ns;
    struct wait_row row = {
        .start_ns = pipeline_time(waits->recording->pipeline, start_ns),
        .duration_ns = end_ns - start_ns,
        .weight_ns = is_cut ? end_ns - start_ns : wait->weight.ns,
        .count = is_cut ? track->written_ns <= wait->start_ns : wait->weight.count,
        .thread_id = pipeline_thread(waits->recording->pipeline, track->pid, track->tid),
        .stack_id = site.stack_id,
        .object_id = site.object_id,
        .waker_thread_id = has_waker ? track->waker_thread_id : 0,
        .waker_stack_id = has_waker ? track->waker_stack_id : 0,
    };
    g_array_append_val(waits->rows, row);
    track->written_ns = end_ns;
    waits->rows_since_paced++;
}

static void wait_ended(void *context, const struct captured_wait *wait)
{
    struct track *track = track_of(context, wait->pid, wait->tid);
    if (track)
        add_row(context, track, wait);
}

static void woke(void *context, const struct capture_record *waker, pid_t woken_tid)
{
    struct waits *waits = context;
    struct pipeline *pipeline = waits->recording->pipeline;
    struct track *track = g_hash_table_lookup(waits->tracks, GINT_TO_POINTER(woken_tid));
    if (!track || !recording_covers(waits->recording, waker->time_ns) ||
        !is_in_target(waits->recording, waker->pid))
        return;
    track->woken_ns = waker->time_ns;
    track->waker_thread_id = pipeline_thread(pipeline, waker->pid, waker->tid);
    track->waker_stack_id =
        pipeline_stack(pipeline, waker->pid, waker->tid, waker->time_ns, &waker->sample.stacks);
}

static void add_times(struct waits *waits, struct track *track, struct thread_clock clock,
                      uint64_t time_ns)
{
    thread_clock_enter(&clock, clock.state, until_pause(waits, time_ns));
    struct thread_totals totals = {.switches = clock.switches};
    memcpy(totals.state_ns, clock.state_ns, sizeof(totals.state_ns));
    if (track->began_by_exec)
        track->reported = totals;
    track->began_by_exec = false;
    thread_times_add(waits->times, track->thread_id, &track->reported, &totals);
}

static void report(void *context, const struct capture_record *thread,
                   const struct thread_clock *clock, const struct wait_site *site)
{
    struct waits *waits = context;
    struct track *track = track_of(waits, thread->pid, thread->tid);
    if (!track || track->exited_ns)
        return;
    add_times(waits, track, *clock, thread->time_ns);
    track->is_open = clock->state != THREAD_RUNNING;
    if (track->open_ns != clock->left_cpu_ns) {
        track->open_ns = clock->left_cpu_ns;
        track->preempted = clock->preempted;
        track->site = (struct site_ids){0};
        track->was_examined = false;
    }
    if (site)
        track->site = intern_site(waits, track, track->preempted, site, thread->time_ns);
}

static void last_report(void *context, const struct capture_record *thread,
                        const struct thread_clock *clock)
{
    struct waits *waits = context;
    struct track *track = track_of(waits, thread->pid, thread->tid);
    if (!track)
        return;
    add_times(waits, track, *clock, thread->time_ns);
    track->is_open = false;
    track->thread_id = pipeline_thread(waits->recording->pipeline, thread->pid, thread->tid);
}

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    struct waits *waits = state;
    void *tid = GINT_TO_POINTER(record->tid);
    struct track *track = g_hash_table_lookup(waits->tracks, tid);
    if (record->kind == RECORD_FORK && track && track->exited_ns)
        g_hash_table_remove(waits->tracks, tid);
    if (record->kind == RECORD_EXIT && track)
        track->exited_ns = record->time_ns;
    bool begins = record->kind == RECORD_FORK ||
                  (record->kind == RECORD_EXEC && record->pid == recording->launch.pid && !track);
    track = begins && recording_covers(recording, record->time_ns)
                ? track_of(waits, record->pid, record->tid)
                : NULL;
    if (track)
        track->began_by_exec = record->kind == RECORD_EXEC;
    if (waits->source->observe)
        waits->source->observe(waits->source, record);
}

// Gathers the threads that may be deadlocked, and tells whether any is new among them.
static bool write_open_waits(struct waits *waits, uint64_t now_ns, GArray *stuck)
{
    bool is_last = waits->recording->paused, any_new = false;
    GHashTableIter all;
    g_hash_table_iter_init(&all, waits->tracks);
    for (struct track *track; g_hash_table_iter_next(&all, NULL, (void **)&track);) {
        // Its last report may come a moment after the record of its exit.
        if (track->exited_ns && track->exited_ns + LASTING_NS < now_ns) {
            g_hash_table_iter_remove(&all);
            continue;
        }
        if (!track->is_open || track->open_ns >= now_ns)
            continue;
        track->is_open = false;
        uint64_t age_ns = now_ns - track->open_ns;
        uint64_t piece_ns = now_ns - CLAMP(track->written_ns, track->open_ns, now_ns);
        if (is_last ||
            (age_ns > LASTING_NS && piece_ns >= MIN(age_ns / PIECES_PER_AGE, LONGEST_PIECE_NS)))
            add_row(
                waits, track,
                &(struct captured_wait){
                    track->pid, track->tid, track->open_ns, now_ns, {age_ns, 1}, track->preempted});
        if (age_ns > STUCK_NS && track->site.has_owner) {
            struct stuck_thread thread = {track->pid, track->tid, track->thread_id,
                                          track->site.object_id, track->site.stack_id};
            g_array_append_val(stuck, thread);
            any_new |= !track->was_examined;
            track->was_examined = true;
        }
    }
    return any_new;
}

static void write_deadlocks(struct waits *waits, const GArray *stuck, uint64_t now_ns)
{
    g_autoptr(GPtrArray) cycles = deadlocks_find(stuck);
    for (unsigned i = 0; i < cycles->len; i++) {
        const GArray *cycle = cycles->pdata[i];
        bool is_known = true;
        for (unsigned j = 0; j < cycle->len; j++) {
            void *tid = GINT_TO_POINTER(g_array_index(cycle, struct stuck_thread, j).tid);
            is_known &= !g_hash_table_add(waits->deadlocked, tid);
        }
        if (!is_known)
            deadlock_write(waits->recording, ++waits->deadlocks, cycle, now_ns);
    }
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct waits *waits = state;
    if (!waits->is_on)
        return;
    waits->source->report_threads(waits->source, now_ns,
                                  recording->paused ? now_ns : now_ns - LASTING_NS);
    // A wait that went on past the pause may have ended before the report.
    if (recording->paused)
        drain_catch_up(capture_drain(recording->capture));
    g_autoptr(GArray) stuck = g_array_new(FALSE, FALSE, sizeof(struct stuck_thread));
    if (write_open_waits(waits, now_ns, stuck))
        write_deadlocks(waits, stuck, now_ns);
    wait_objects_flush(waits->objects);
    wait_rows_write(waits->rows, recording->writer);
    thread_times_write(waits->times, recording, now_ns);
    if (!recording->paused)
        return;
    waits->source->restart(waits->source, 0);
    waits->is_on = false;
    g_hash_table_remove_all(waits->tracks);
}

static void set_paused(void *state, struct recording *recording, bool paused)
{
    struct waits *waits = state;
    if (paused)
        return;
    waits->is_on = true;
    waits->paced_ns = recording->resumed_ns;
    waits->source->restart(waits->source, recording->resumed_ns);
}

static void pace(void *state, G_GNUC_UNUSED struct recording *recording)
{
    const uint64_t round_ns = 200 * NS_PER_MS;
    struct waits *waits = state;
    uint64_t now_ns = clock_now_ns();
    if (!waits->is_on || now_ns - waits->paced_ns < round_ns)
        return;
    double rate = (double)waits->rows_since_paced / seconds_from_ns(now_ns - waits->paced_ns);
    __u64 *long_ns = &waits->source->threshold->long_ns;
    if (rate > MOST_ROWS_PER_S && *long_ns < LONGEST_THRESHOLD_NS)
        *long_ns *= 2;
    else if (4 * rate<MOST_ROWS_PER_S && * long_ns> LONG_WAIT_NS)
        *long_ns /= 2;
    waits->paced_ns = now_ns;
    waits->rows_since_paced = 0;
}

static void flush_and_count_losses(void *state, struct recording *recording, uint64_t now_ns)
{
    struct waits *waits = state;
    flush(state, recording, now_ns);
    uint64_t lost = recording->stop_reason ? waits->source->lost(waits->source) : 0;
    if (lost)
        diagnoses_add(recording->diagnoses, CODE_SAMPLES_LOST, SEVERITY_WARNING,
                      "record as root with the bpf source, on a machine with a CPU to spare",
                      "%" G_GUINT64_FORMAT " records of waits came faster than they could be read, "
                      "so the waits add up to too little.",
                      lost);
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    struct waits *waits = state;
    AUTO_ERROR error = waits->source->add_process(waits->source, pid);
    if (error)
        diagnoses_add(recording->diagnoses, error->code, SEVERITY_WARNING, error->fix,
                      "The waits of pid %u are not recorded: %s.", pid, error->message);
}

static struct error *open_source(struct waits *waits, struct recording *recording)
{
    struct wait_sink sink = {wait_ended, woke, report, last_report, waits};
    bool everything = recording->target.kind == TARGET_SYSTEM;
    AUTO_ERROR refusal =
        capture_bpf(recording->capture)
            ? waits_bpf_create(recording->capture, everything, sink, &waits->source)
            : NULL;
    if (waits->source)
        return NULL;
    TRY(waits_switches_create(recording->capture, everything, sink, &waits->source));
    diagnoses_add(recording->diagnoses, CODE_CAPTURE_FALLBACK, SEVERITY_WARNING,
                  refusal
                      ? refusal->fix
                      : "record as root, with the bpf source: sudo hotline record -a threading ...",
                  "Waits were timed from switch records%s%s. Their durations are exact, but there "
                  "are no wakers or kernel frames, "
                  "only waits of a few milliseconds or more have a stack and a kind, and the time "
                  "from a wake-up until the thread runs counts as blocked.",
                  refusal ? ", because " : "", refusal ? refusal->message : "");
    return NULL;
}

static struct error *start(void *state, struct recording *recording)
{
    struct waits *waits = state;
    *waits = (struct waits){
        .recording = recording,
        .tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .deadlocked = g_hash_table_new(NULL, NULL),
        .objects = wait_objects_create(recording),
        .times = thread_times_create(),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct wait_row)),
    };
    TRY(open_source(waits, recording));
    *waits->source->threshold = (struct wait_threshold){LONG_WAIT_NS, LONG_WAIT_NS};
    return NULL;
}

static void destroy(void *state)
{
    struct waits *waits = state;
    if (waits->source)
        waits->source->destroy(waits->source);
    g_clear_pointer(&waits->tracks, g_hash_table_unref);
    g_clear_pointer(&waits->deadlocked, g_hash_table_unref);
    wait_objects_destroy(waits->objects);
    thread_times_destroy(waits->times);
    g_clear_pointer(&waits->rows, g_array_unref);
}

static bool wanted(const struct recording *recording)
{
    return recording->plan->analysis->records_waits;
}

const struct collector_type waits_collector = {
    .state_size = sizeof(struct waits),
    .wanted = wanted,
    .start = start,
    .add_process = add_process,
    .observe = observe,
    .set_paused = set_paused,
    .poll = pace,
    .flush = flush_and_count_losses,
    .destroy = destroy,
};
