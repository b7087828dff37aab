#include "record/waits/ledger.h"

#include "record/waits/deadlock.h"
#include "record/waits/objects.h"
#include "record/waits/rows.h"
#include "record/waits/thread_times.h"

// A piece is at least this share of its wait so far, up to a limit, so idle threads cost few rows.
#define PIECES_PER_AGE 8
#define LONGEST_PIECE_NS (10 * NS_PER_S)
#define STUCK_NS (100 * NS_PER_MS)
// Waits are alike if their microseconds have as many digits in base 4.
#define WAIT_LENGTHS 8
#define EXAMPLE_LIFE_NS (500 * NS_PER_MS)

struct site_ids {
    uint32_t object_id, stack_id;
    bool has_owner; // it waits for one thread
};

// Where a thread was last seen in a short wait of some length. Both the looks into /proc and the
// kept short waits are samples by time, so the one can stand in for the other.
struct example {
    struct site_ids site;
    uint64_t time_ns;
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

    struct example examples[WAIT_LENGTHS];
};

struct ledger {
    struct recording *recording;
    bool is_on;
    GHashTable *tracks;     // by tid
    GHashTable *deadlocked; // a set of tids
    struct wait_objects *objects;
    struct thread_times *times;
    GArray *rows;
    uint64_t row_count;
    uint32_t deadlocks;
};

// With --system, a process that only sleeps never becomes a member.
static bool is_in_target(const struct recording *recording, pid_t pid)
{
    return recording->target.kind == TARGET_SYSTEM ||
           members_contain(recording->members, (uint32_t)pid);
}

// NULL for a thread whose doings do not belong in the result just now.
static struct track *track_of(struct ledger *ledger, pid_t pid, pid_t tid)
{
    struct recording *recording = ledger->recording;
    if (!ledger->is_on || recording->awaits_exec || !is_in_target(recording, pid))
        return NULL;
    struct track *track = g_hash_table_lookup(ledger->tracks, GINT_TO_POINTER(tid));
    if (!track) {
        track = g_new(struct track, 1);
        *track = (struct track){pid, tid, pipeline_thread(recording->pipeline, pid, tid)};
        g_hash_table_insert(ledger->tracks, GINT_TO_POINTER(tid), track);
    }
    return track;
}

static uint64_t until_pause(const struct ledger *ledger, uint64_t time_ns)
{
    return ledger->recording->paused ? MIN(time_ns, ledger->recording->paused_ns) : time_ns;
}

static struct site_ids intern_site(struct ledger *ledger, const struct track *track, bool preempted,
                                   const struct wait_site *site, uint64_t time_ns)
{
    return (struct site_ids){
        wait_object_of(ledger->objects, track->pid, preempted, site ? site->call : NULL),
        site ? pipeline_stack(ledger->recording->pipeline, track->pid, track->tid, time_ns,
                              site->stacks)
             : STACK_ROOT_NO_USER,
        site && !preempted && waits_for_thread(site->call),
    };
}

static struct site_ids site_of_wait(struct ledger *ledger, struct track *track,
                                    const struct captured_wait *wait)
{
    uint64_t duration_ns = wait->end_ns - wait->start_ns;
    bool is_sampled = wait->weight.ns != duration_ns && !wait->preempted;
    struct example *example =
        &track->examples[MIN(g_bit_storage(duration_ns / NS_PER_US) / 2, WAIT_LENGTHS - 1)];
    if (is_sampled && !wait->site && example->time_ns + EXAMPLE_LIFE_NS > wait->end_ns)
        return example->site;
    struct site_ids site = intern_site(ledger, track, wait->preempted, wait->site, wait->end_ns);
    if (wait->site && !wait->preempted)
        *example = (struct example){site, wait->end_ns};
    return site;
}

// Adds the part of a wait that is not yet written and lies in the recording, if there is one.
static void add_row(struct ledger *ledger, struct track *track, const struct captured_wait *wait)
{
    uint64_t start_ns = MAX(wait->start_ns, MAX(track->written_ns, ledger->recording->resumed_ns));
    uint64_t end_ns = until_pause(ledger, wait->end_ns);
    if (end_ns <= start_ns)
        return;
    bool was_reported = track->open_ns == wait->start_ns && track->site.object_id;
    struct site_ids site = track->site;
    if (wait->site || !was_reported)
        site = site_of_wait(ledger, track, wait);
    if (!wait->weight.count)
        return;
    // All the pieces of a wait have one stack, even if the runtime has been torn down meanwhile.
    if (was_reported && track->written_ns > wait->start_ns)
        site = track->site;
    bool is_cut = start_ns != wait->start_ns || end_ns != wait->end_ns;
    bool has_waker = track->woken_ns >= wait->start_ns && track->woken_ns <= wait->end_ns;
    struct wait_row row = {
        .start_ns = pipeline_time(ledger->recording->pipeline, start_ns),
        .duration_ns = end_ns - start_ns,
        .weight_ns = is_cut ? end_ns - start_ns : wait->weight.ns,
        .count = is_cut ? track->written_ns <= wait->start_ns : wait->weight.count,
        .thread_id = pipeline_thread(ledger->recording->pipeline, track->pid, track->tid),
        .stack_id = site.stack_id,
        .object_id = site.object_id,
        .waker_thread_id = has_waker ? track->waker_thread_id : 0,
        .waker_stack_id = has_waker ? track->waker_stack_id : 0,
    };
    g_array_append_val(ledger->rows, row);
    track->written_ns = end_ns;
    ledger->row_count++;
}

static void wait_ended(void *context, const struct captured_wait *wait)
{
    struct track *track = track_of(context, wait->pid, wait->tid);
    if (track)
        add_row(context, track, wait);
}

static void woke(void *context, const struct capture_record *waker, pid_t woken_tid)
{
    struct ledger *ledger = context;
    struct pipeline *pipeline = ledger->recording->pipeline;
    struct track *track = g_hash_table_lookup(ledger->tracks, GINT_TO_POINTER(woken_tid));
    if (!track || !recording_covers(ledger->recording, waker->time_ns) ||
        !is_in_target(ledger->recording, waker->pid))
        return;
    track->woken_ns = waker->time_ns;
    track->waker_thread_id = pipeline_thread(pipeline, waker->pid, waker->tid);
    track->waker_stack_id =
        pipeline_stack(pipeline, waker->pid, waker->tid, waker->time_ns, &waker->sample.stacks);
}

static void add_times(struct ledger *ledger, struct track *track, struct thread_clock clock,
                      uint64_t time_ns)
{
    thread_clock_enter(&clock, clock.state, until_pause(ledger, time_ns));
    struct thread_totals totals = {.switches = clock.switches};
    memcpy(totals.state_ns, clock.state_ns, sizeof(totals.state_ns));
    if (track->began_by_exec)
        track->reported = totals;
    track->began_by_exec = false;
    thread_times_add(ledger->times, track->thread_id, &track->reported, &totals);
}

static void report(void *context, const struct capture_record *thread,
                   const struct thread_clock *clock, const struct wait_site *site)
{
    struct ledger *ledger = context;
    struct track *track = track_of(ledger, thread->pid, thread->tid);
    if (!track || track->exited_ns)
        return;
    add_times(ledger, track, *clock, thread->time_ns);
    track->is_open = clock->state != THREAD_RUNNING;
    if (track->open_ns != clock->left_cpu_ns) {
        track->open_ns = clock->left_cpu_ns;
        track->preempted = clock->preempted;
        track->site = (struct site_ids){0};
        track->was_examined = false;
    }
    if (site)
        track->site = intern_site(ledger, track, track->preempted, site, thread->time_ns);
}

static void last_report(void *context, const struct capture_record *thread,
                        const struct thread_clock *clock)
{
    struct ledger *ledger = context;
    struct track *track = track_of(ledger, thread->pid, thread->tid);
    if (!track)
        return;
    add_times(ledger, track, *clock, thread->time_ns);
    track->is_open = false;
    track->thread_id = pipeline_thread(ledger->recording->pipeline, thread->pid, thread->tid);
}

// Gathers the threads that may be deadlocked, and tells whether any is new among them.
static bool write_open_waits(struct ledger *ledger, uint64_t now_ns, GArray *stuck)
{
    bool is_last = ledger->recording->paused, any_new = false;
    GHashTableIter all;
    g_hash_table_iter_init(&all, ledger->tracks);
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
                ledger, track,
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

static void write_deadlocks(struct ledger *ledger, const GArray *stuck, uint64_t now_ns)
{
    g_autoptr(GPtrArray) cycles = deadlocks_find(stuck);
    for (unsigned i = 0; i < cycles->len; i++) {
        const GArray *cycle = cycles->pdata[i];
        bool is_known = true;
        for (unsigned j = 0; j < cycle->len; j++) {
            void *tid = GINT_TO_POINTER(g_array_index(cycle, struct stuck_thread, j).tid);
            is_known &= !g_hash_table_add(ledger->deadlocked, tid);
        }
        if (!is_known)
            deadlock_write(ledger->recording, ++ledger->deadlocks, cycle, now_ns);
    }
}

void ledger_observe(struct ledger *ledger, const struct capture_record *record)
{
    const struct recording *recording = ledger->recording;
    void *tid = GINT_TO_POINTER(record->tid);
    struct track *track = g_hash_table_lookup(ledger->tracks, tid);
    // The id is used again, or has passed to another thread that ran a program.
    bool is_reused =
        (record->kind == RECORD_FORK || record->kind == RECORD_EXEC) && track && track->exited_ns;
    if (is_reused)
        g_hash_table_remove(ledger->tracks, tid);
    if (record->kind == RECORD_EXIT && track)
        track->exited_ns = record->time_ns;
    bool begins = record->kind == RECORD_FORK || is_reused ||
                  (record->kind == RECORD_EXEC && record->pid == recording->launch.pid && !track);
    track = begins && recording_covers(recording, record->time_ns)
                ? track_of(ledger, record->pid, record->tid)
                : NULL;
    if (track)
        track->began_by_exec = record->kind == RECORD_EXEC;
}

void ledger_flush(struct ledger *ledger, uint64_t now_ns)
{
    g_autoptr(GArray) stuck = g_array_new(FALSE, FALSE, sizeof(struct stuck_thread));
    if (write_open_waits(ledger, now_ns, stuck))
        write_deadlocks(ledger, stuck, now_ns);
    wait_objects_flush(ledger->objects);
    wait_rows_write(ledger->rows, ledger->recording->writer);
    thread_times_write(ledger->times, ledger->recording, now_ns);
}

void ledger_set_on(struct ledger *ledger, bool is_on)
{
    ledger->is_on = is_on;
    g_hash_table_remove_all(ledger->tracks);
}

uint64_t ledger_row_count(const struct ledger *ledger)
{
    return ledger->row_count;
}

struct wait_sink ledger_sink(struct ledger *ledger)
{
    return (struct wait_sink){wait_ended, woke, report, last_report, ledger};
}

struct ledger *ledger_create(struct recording *recording)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){
        .recording = recording,
        .tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .deadlocked = g_hash_table_new(NULL, NULL),
        .objects = wait_objects_create(recording),
        .times = thread_times_create(),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct wait_row)),
    };
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    g_hash_table_unref(ledger->tracks);
    g_hash_table_unref(ledger->deadlocked);
    wait_objects_destroy(ledger->objects);
    thread_times_destroy(ledger->times);
    g_array_unref(ledger->rows);
    g_free(ledger);
}
