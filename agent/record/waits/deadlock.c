#include "record/waits/deadlock.h"

#include <sys/uio.h>

#include "capture/blocked.h"
#include "host/proc.h"
#include "record/waits/objects.h"

struct node {
    const struct stuck_thread *thread;
    uint64_t timeslices;
    uint64_t own_key, awaited_key; // a pid namespace, and an id within it
    const struct node *first_visitor;
};

static uint64_t namespace_key(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/ns/pid", pid);
    g_autofree char *text = g_file_read_link(link, NULL);
    return text ? (uint64_t)g_str_hash(text) << 32 : 0;
}

bool waits_for_thread(const struct waited_call *call)
{
    const char *kind = call->arguments[3] ? NULL : futex_wait_kind(call);
    return kind && (g_str_equal(kind, "mutex") || g_str_equal(kind, "join"));
}

// 0 for none.
static uint32_t awaited_tid(const struct stuck_thread *thread)
{
    g_autofree struct blocked_thread *blocked = blocked_thread_read(thread->pid, thread->tid);
    if (!blocked)
        return 0;
    struct waited_call call = {.number = blocked->syscall};
    memcpy(call.arguments, blocked->arguments, sizeof(call.arguments));
    if (!waits_for_thread(&call))
        return 0;
    if (g_str_equal(futex_wait_kind(&call), "join"))
        return (uint32_t)call.arguments[2];
    struct {
        uint32_t word, recursions, owner, users;
    } mutex;
    struct iovec local = {&mutex, sizeof(mutex)},
                 remote = {(void *)call.arguments[0], sizeof(mutex)};
    if (process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) != sizeof(mutex))
        return 0;
    return mutex.word && mutex.users ? mutex.owner : 0;
}

static uint64_t timeslices_of(const struct stuck_thread *thread)
{
    struct proc_schedstat now = {.timeslices = UINT64_MAX};
    proc_read_schedstat(thread->pid, thread->tid, &now);
    return now.timeslices;
}

// The threads were read one after another, so the cycle is real only if none has run since.
static GArray *confirm_cycle(GHashTable *by_key, const struct node *first)
{
    g_autoptr(GArray) cycle = g_array_new(FALSE, FALSE, sizeof(struct stuck_thread));
    const struct node *node = first;
    do {
        if (timeslices_of(node->thread) != node->timeslices)
            return NULL;
        g_array_append_vals(cycle, node->thread, 1);
        node = g_hash_table_lookup(by_key, &node->awaited_key);
    } while (node != first);
    return g_steal_pointer(&cycle);
}

GPtrArray *deadlocks_find(const GArray *stuck)
{
    g_autofree struct node *nodes = g_new0(struct node, stuck->len);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < stuck->len; i++) {
        nodes[i].thread = &g_array_index(stuck, struct stuck_thread, i);
        nodes[i].timeslices = timeslices_of(nodes[i].thread);
    }
    for (struct node *node = nodes; node < nodes + stuck->len; node++) {
        uint32_t awaited = awaited_tid(node->thread);
        if (!awaited)
            continue;
        uint64_t space = namespace_key(node->thread->pid);
        node->awaited_key = space | awaited;
        node->own_key = space | proc_inner_tid((uint32_t)node->thread->tid);
        g_hash_table_insert(by_key, &node->own_key, node);
    }
    GPtrArray *cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (struct node *start = nodes; start < nodes + stuck->len; start++) {
        struct node *node = start;
        for (; node && !node->first_visitor; node = g_hash_table_lookup(by_key, &node->awaited_key))
            node->first_visitor = start;
        GArray *cycle = node && node->first_visitor == start ? confirm_cycle(by_key, node) : NULL;
        if (cycle)
            g_ptr_array_add(cycles, cycle);
    }
    return cycles;
}

void deadlock_write(const struct recording *recording, uint32_t id, const GArray *cycle,
                    uint64_t time_ns)
{
    g_autofree uint32_t *columns = g_new(uint32_t, 3 * (size_t)cycle->len);
    Result__Deadlock message = RESULT__DEADLOCK__INIT;
    message.id = id;
    message.time_ns = pipeline_time(recording->pipeline, time_ns);
    message.n_thread_ids = message.n_object_ids = message.n_stack_ids = cycle->len;
    message.thread_ids = columns;
    message.object_ids = message.thread_ids + cycle->len;
    message.stack_ids = message.object_ids + cycle->len;
    for (unsigned i = 0; i < cycle->len; i++) {
        const struct stuck_thread *thread = &g_array_index(cycle, struct stuck_thread, i);
        message.thread_ids[i] = thread->thread_id;
        message.object_ids[i] = thread->object_id;
        message.stack_ids[i] = thread->stack_id;
    }
    result_writer_add(recording->writer, &message.base, RESULT_TWICE);
}
