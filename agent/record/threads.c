#include "record/threads.h"

#include "base/clock.h"
#include "host/proc.h"

// A thread is still sampled for a moment after the record of its exit.
#define LINGER_NS NS_PER_S
#define NAME_BYTES 64

struct thread {
    uint32_t id; // 0 until the result needs it
    pid_t pid, tid;
    char name[NAME_BYTES], process_name[NAME_BYTES];
    uint64_t start_ns, end_ns;
    bool changed;
};

struct threads {
    struct result_writer *writer;
    bool live;
    GHashTable *by_tid;
    GPtrArray *displaced; // ended, unwritten, and their tid taken by another
    uint32_t last_id;
};

struct threads *threads_create(struct result_writer *writer, bool live)
{
    struct threads *threads = g_new0(struct threads, 1);
    threads->writer = writer;
    threads->live = live;
    threads->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    threads->displaced = g_ptr_array_new_with_free_func(g_free);
    return threads;
}

void threads_destroy(struct threads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_ptr_array_unref(threads->displaced);
    g_free(threads);
}

static struct thread *find(const struct threads *threads, pid_t tid)
{
    return g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
}

static void end(struct thread *thread, uint64_t time_ns)
{
    if (thread->end_ns)
        return;
    thread->end_ns = MAX(time_ns, 1);
    thread->changed = true;
}

static struct thread *begin(struct threads *threads, pid_t pid, pid_t tid, const char *name,
                            const char *process_name, uint64_t time_ns)
{
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){.pid = pid, .tid = tid, .start_ns = time_ns, .changed = true};
    g_strlcpy(thread->name, name, NAME_BYTES);
    g_strlcpy(thread->process_name, process_name, NAME_BYTES);

    struct thread *former = find(threads, tid);
    if (former && former->id) {
        end(former, time_ns);
        g_hash_table_steal(threads->by_tid, GINT_TO_POINTER(tid));
        g_ptr_array_add(threads->displaced, former);
    }
    g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    return thread;
}

static struct thread *get(struct threads *threads, pid_t pid, pid_t tid, uint64_t time_ns)
{
    struct thread *thread = find(threads, tid);
    if (thread && thread->pid == pid)
        return thread;
    struct proc_stat own, leader_stat;
    const struct thread *leader = pid != tid ? find(threads, pid) : NULL;
    if (leader)
        g_strlcpy(leader_stat.name, leader->process_name, sizeof(leader_stat.name));
    else if (!threads->live || !proc_read_stat((uint32_t)pid, (uint32_t)pid, &leader_stat))
        g_snprintf(leader_stat.name, sizeof(leader_stat.name), "[pid %d]", pid);
    bool named = threads->live && proc_read_stat((uint32_t)pid, (uint32_t)tid, &own);
    return begin(threads, pid, tid, named ? own.name : leader_stat.name, leader_stat.name, time_ns);
}

static void on_fork(struct threads *threads, const struct capture_record *record, uint64_t time_ns)
{
    const struct thread *known = find(threads, record->tid);
    // A thread that inherited the events and was also opened tells of each fork twice.
    if (known && !known->end_ns && known->pid == record->pid)
        return;
    const struct thread *parent = get(threads, record->parent.pid, record->parent.tid, 0);
    const char *process_name = record->pid == parent->pid ? parent->process_name : parent->name;
    begin(threads, record->pid, record->tid, parent->name, process_name, time_ns);
}

static void on_rename(struct threads *threads, const struct capture_record *record)
{
    struct thread *thread = get(threads, record->pid, record->tid, 0);
    g_strlcpy(thread->name, record->name, NAME_BYTES);
    // Old recordings do not mark an exec, and tell of running processes in this way too.
    if (record->pid == record->tid && (!threads->live || !thread->id))
        g_strlcpy(thread->process_name, record->name, NAME_BYTES);
    thread->changed = true;
}

void threads_feed(struct threads *threads, const struct capture_record *record, uint64_t time_ns)
{
    if (record->kind == RECORD_FORK)
        on_fork(threads, record, time_ns);
    else if (record->kind == RECORD_EXEC)
        begin(threads, record->pid, record->tid, record->name, record->name, time_ns);
    else if (record->kind == RECORD_RENAME)
        on_rename(threads, record);
    else if (record->kind == RECORD_EXIT && find(threads, record->tid))
        end(find(threads, record->tid), time_ns);
}

void threads_load(struct threads *threads, pid_t pid, uint64_t time_ns)
{
    g_autoptr(GArray) tids = proc_threads((uint32_t)pid);
    for (unsigned i = 0; i < tids->len; i++)
        get(threads, pid, (pid_t)g_array_index(tids, uint32_t, i), time_ns);
}

uint32_t threads_id(struct threads *threads, pid_t pid, pid_t tid)
{
    struct thread *thread = get(threads, pid, tid, 0);
    if (!thread->id)
        thread->id = ++threads->last_id;
    return thread->id;
}

static void write_thread(struct threads *threads, struct thread *thread, enum thread_choice choice)
{
    if (!thread->changed || choice == THREADS_NONE || (!thread->id && choice != THREADS_ALL))
        return;
    if (!thread->id)
        thread->id = ++threads->last_id;
    g_autofree char *name = g_utf8_make_valid(thread->name, -1);
    g_autofree char *process_name = g_utf8_make_valid(thread->process_name, -1);
    Result__Thread record = RESULT__THREAD__INIT;
    record.id = thread->id;
    record.pid = (uint32_t)thread->pid;
    record.tid = (uint32_t)thread->tid;
    record.name = name;
    record.process_name = process_name;
    record.start_ns = thread->start_ns;
    record.end_ns = thread->end_ns;
    // The samples of a thread that has ended are all in this frame or before it.
    result_writer_add(threads->writer, &record.base, thread->end_ns ? RESULT_ONCE : RESULT_TWICE);
    thread->changed = false;
}

void threads_flush(struct threads *threads, enum thread_choice choice, uint64_t now_ns)
{
    if (choice != THREADS_NONE) {
        for (unsigned i = 0; i < threads->displaced->len; i++)
            write_thread(threads, threads->displaced->pdata[i], choice);
        g_ptr_array_set_size(threads->displaced, 0);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, threads->by_tid);
    for (struct thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);) {
        write_thread(threads, thread, choice);
        bool owed = thread->id && thread->changed;
        bool lingers = choice != THREADS_NONE && thread->end_ns + LINGER_NS > now_ns;
        if (thread->end_ns && !owed && !lingers)
            g_hash_table_iter_remove(&all);
    }
}
