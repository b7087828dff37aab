#include "record/tasks/tracker.h"

#include <glib.h>

#define DEEPEST_TASK 64

struct open_task {
    uint64_t start_ns; // 0 if its beginning was lost
    char name[ITT_NAME_BYTES];
};

struct thread {
    uint32_t pid, tid;
    uint64_t end_ns; // UINT64_MAX while it lives
    GArray *open;    // struct open_task, from the outermost
};

struct task_tracker {
    task_receiver receive;
    void *context;
    GHashTable *threads; // by tid
};

static void thread_free(void *item)
{
    g_array_unref(((struct thread *)item)->open);
    g_free(item);
}

struct task_tracker *task_tracker_create(task_receiver receive, void *context)
{
    struct task_tracker *tracker = g_new(struct task_tracker, 1);
    *tracker = (struct task_tracker){receive, context,
                                     g_hash_table_new_full(NULL, NULL, NULL, thread_free)};
    return tracker;
}

void task_tracker_destroy(struct task_tracker *tracker)
{
    if (tracker)
        g_hash_table_unref(tracker->threads);
    g_free(tracker);
}

static struct thread *find(const struct task_tracker *tracker, uint32_t tid)
{
    return g_hash_table_lookup(tracker->threads, GUINT_TO_POINTER(tid));
}

// Gives the open tasks from this depth inwards, up to `until_ns`.
static void cut_tasks(const struct task_tracker *tracker, struct thread *thread, unsigned depth,
                      uint64_t until_ns)
{
    until_ns = MIN(until_ns, thread->end_ns);
    for (; depth < thread->open->len; depth++) {
        struct open_task *task = &g_array_index(thread->open, struct open_task, depth);
        if (!task->start_ns || task->start_ns >= until_ns)
            continue;
        tracker->receive(
            tracker->context,
            &(struct task_span){thread->pid, thread->tid, task->start_ns, until_ns, task->name});
        task->start_ns = until_ns;
    }
}

void task_tracker_begin_thread(struct task_tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct thread *former = find(tracker, tid);
    if (former && former->end_ns == UINT64_MAX)
        return;
    if (former)
        cut_tasks(tracker, former, 0, former->end_ns);
    struct thread *thread = g_new(struct thread, 1);
    *thread =
        (struct thread){pid, tid, UINT64_MAX, g_array_new(FALSE, TRUE, sizeof(struct open_task))};
    g_hash_table_insert(tracker->threads, GUINT_TO_POINTER(tid), thread);
}

void task_tracker_end_thread(struct task_tracker *tracker, uint32_t tid, uint64_t time_ns)
{
    struct thread *thread = find(tracker, tid);
    if (thread)
        thread->end_ns = time_ns;
}

bool task_tracker_knows(const struct task_tracker *tracker, uint32_t pid, uint32_t tid)
{
    const struct thread *thread = find(tracker, tid);
    return thread && thread->pid == pid;
}

void task_tracker_follow(struct task_tracker *tracker, const struct itt_event *event)
{
    if (event->depth >= DEEPEST_TASK || !task_tracker_knows(tracker, event->pid, event->tid))
        return;
    struct thread *thread = find(tracker, event->tid);
    // Whatever lies deeper has lost its end.
    g_array_set_size(thread->open, event->depth + 1);
    if (event->kind == ITT_TASK_BEGIN) {
        struct open_task *task = &g_array_index(thread->open, struct open_task, event->depth);
        task->start_ns = event->time_ns;
        memcpy(task->name, event->name, ITT_NAME_BYTES);
    } else {
        cut_tasks(tracker, thread, event->depth, event->time_ns);
        g_array_set_size(thread->open, event->depth);
    }
}

void task_tracker_sweep(struct task_tracker *tracker, uint64_t until_ns)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracker->threads);
    for (struct thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);) {
        if (thread->end_ns < until_ns) {
            cut_tasks(tracker, thread, 0, thread->end_ns);
            g_hash_table_iter_remove(&all);
        }
    }
}

void task_tracker_cut(struct task_tracker *tracker, uint64_t now_ns)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracker->threads);
    for (struct thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);)
        cut_tasks(tracker, thread, 0, now_ns);
}
