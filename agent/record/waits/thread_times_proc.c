// Thread states for the analyses that record no waits, from the scheduler's own accounts in /proc.
// It costs the target nothing. The accounts go with a thread, so they are read as often as a
// two-hundredth of a CPU allows, and what a thread did after the last reading is not known.
#include "base/clock.h"
#include "host/proc.h"
#include "record/collector.h"
#include "record/waits/thread_times.h"

#define REST_PER_WORK 200

struct account {
    uint32_t pid;
    uint64_t since_ns;
    struct proc_schedstat first;
    struct thread_totals reported;
    bool has_ended;
};

struct reader {
    struct thread_times *times;
    GHashTable *accounts; // by tid
    uint64_t read_ns, due_ns;
};

static struct error *start(void *state, G_GNUC_UNUSED struct recording *recording)
{
    *(struct reader *)state =
        (struct reader){thread_times_create(), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return NULL;
}

static struct account *open_account(struct reader *reader, uint32_t pid, uint32_t tid,
                                    uint64_t since_ns)
{
    struct account *account = g_new(struct account, 1);
    *account = (struct account){pid, since_ns};
    g_hash_table_insert(reader->accounts, GUINT_TO_POINTER(tid), account);
    return account;
}

static void open_running(struct reader *reader, uint32_t pid, uint32_t tid)
{
    struct proc_schedstat now;
    if (proc_read_schedstat(pid, tid, &now))
        open_account(reader, pid, tid, clock_now_ns())->first = now;
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    g_autoptr(GArray) tids = recording->paused ? NULL : proc_threads(pid);
    for (unsigned i = 0; tids && i < tids->len; i++)
        open_running(state, pid, g_array_index(tids, uint32_t, i));
}

static void set_paused(void *state, struct recording *recording, bool paused)
{
    struct reader *reader = state;
    if (paused)
        return;
    g_hash_table_remove_all(reader->accounts);
    g_autoptr(GArray) pids = members_living(recording->members);
    for (unsigned i = 0; i < pids->len; i++)
        add_process(state, recording, g_array_index(pids, uint32_t, i));
}

// The id may have passed to another thread, as when one that is not the first runs a program.
static bool may_follow(const struct account *account, const struct proc_schedstat *now)
{
    const struct proc_schedstat *first = &account->first;
    const struct thread_totals *gained = &account->reported;
    return now->timeslices >= first->timeslices + gained->switches &&
           now->running_ns >= first->running_ns + gained->state_ns[THREAD_RUNNING] &&
           now->runnable_ns >= first->runnable_ns + gained->state_ns[THREAD_RUNNABLE];
}

static void read_account(struct reader *reader, struct recording *recording, uint32_t tid,
                         struct account *account, uint64_t now_ns)
{
    struct proc_schedstat now;
    if (!proc_read_schedstat(account->pid, tid, &now) || !may_follow(account, &now)) {
        account->has_ended = true;
        return;
    }
    uint64_t life_ns = MAX(now_ns, account->since_ns) - account->since_ns;
    uint64_t running_ns = now.running_ns - account->first.running_ns;
    uint64_t runnable_ns = now.runnable_ns - account->first.runnable_ns;
    struct thread_totals totals = {
        {running_ns, runnable_ns, life_ns - MIN(life_ns, running_ns + runnable_ns)},
        now.timeslices - account->first.timeslices};
    thread_times_add(reader->times,
                     pipeline_thread(recording->pipeline, (pid_t)account->pid, (pid_t)tid),
                     &account->reported, &totals);
    reader->read_ns = MAX(reader->read_ns, now_ns);
}

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    struct reader *reader = state;
    void *tid = GINT_TO_POINTER(record->tid);
    struct account *account = g_hash_table_lookup(reader->accounts, tid);
    if (!recording_covers(recording, record->time_ns))
        return;
    if (record->kind == RECORD_FORK && !account) {
        open_account(reader, record->pid, record->tid, record->time_ns);
    } else if (record->kind == RECORD_EXEC && !account) {
        open_running(reader, record->pid, record->tid);
    } else if (record->kind == RECORD_EXIT && account) {
        // A process that its parent has yet to wait for can still be read.
        struct proc_stat stat;
        if (record->pid == record->tid && proc_read_stat(record->pid, record->tid, &stat) &&
            stat.state == 'Z')
            read_account(reader, recording, record->tid, account, record->time_ns);
        g_hash_table_remove(reader->accounts, tid);
    }
}

static void read_accounts(struct reader *reader, struct recording *recording, uint64_t now_ns)
{
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    GHashTableIter all;
    g_hash_table_iter_init(&all, reader->accounts);
    void *tid = NULL;
    for (struct account *account; g_hash_table_iter_next(&all, &tid, (void **)&account);) {
        if (members_contain(recording->members, account->pid))
            read_account(reader, recording, GPOINTER_TO_UINT(tid), account, now_ns);
        if (account->has_ended || !members_contain(recording->members, account->pid))
            g_hash_table_iter_remove(&all);
    }
    reader->due_ns = now_ns + REST_PER_WORK * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void poll_accounts(void *state, struct recording *recording)
{
    struct reader *reader = state;
    uint64_t now_ns = clock_now_ns();
    if (!recording->paused && !recording->awaits_exec && now_ns >= reader->due_ns)
        read_accounts(reader, recording, now_ns);
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct reader *reader = state;
    if (recording->paused)
        read_accounts(reader, recording, now_ns);
    thread_times_write(reader->times, recording, reader->read_ns);
    if (recording->paused)
        g_hash_table_remove_all(reader->accounts);
}

static void destroy(void *state)
{
    struct reader *reader = state;
    thread_times_destroy(reader->times);
    g_clear_pointer(&reader->accounts, g_hash_table_unref);
}

static bool wanted(const struct recording *recording)
{
    return !recording->plan->analysis->records_waits && recording->target.kind != TARGET_SYSTEM;
}

const struct collector_type thread_times_collector = {
    .state_size = sizeof(struct reader),
    .wanted = wanted,
    .start = start,
    .add_process = add_process,
    .observe = observe,
    .set_paused = set_paused,
    .poll = poll_accounts,
    .flush = flush,
    .destroy = destroy,
};
