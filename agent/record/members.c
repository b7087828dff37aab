#include "record/members.h"

#include <unistd.h>

#include "host/proc.h"

struct member {
    uint32_t pid, parent_pid;
    uint64_t since_ns;
    uint64_t started_ns; // as /proc has it; 0 until read
    struct cpu_time own;
    struct cpu_time used; // with the children that it has waited for
    bool stirred;         // since the last reading
    bool refused;         // remembered only so that it is not tried again
    bool ended;
    bool gone; // and no longer in /proc
};

struct members {
    bool everything;
    GHashTable *by_pid;
    // The pids of the members' children from before the recording. The whole life of one goes into
    // its parent's times when it is waited for.
    GArray *earlier_children;
    unsigned reaped_strangers, reaped_at_reading;
    struct cpu_time own_growth; // in the reading under way
    // Signed, since a process's time leaves with it a moment before it shows in its parent's.
    int64_t unreported_user_ns, unreported_system_ns;
};

struct members *members_create(bool everything)
{
    struct members *members = g_new0(struct members, 1);
    members->everything = everything;
    members->by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    members->earlier_children = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return members;
}

void members_destroy(struct members *members)
{
    g_hash_table_unref(members->by_pid);
    g_array_unref(members->earlier_children);
    g_free(members);
}

static struct member *find(const struct members *members, uint32_t pid)
{
    return g_hash_table_lookup(members->by_pid, GUINT_TO_POINTER(pid));
}

static struct member *insert(struct members *members, uint32_t pid, uint32_t parent_pid,
                             uint64_t since_ns)
{
    struct member *member = g_new(struct member, 1);
    *member = (struct member){
        .pid = pid, .parent_pid = parent_pid, .since_ns = since_ns, .stirred = true};
    g_hash_table_insert(members->by_pid, GUINT_TO_POINTER(pid), member);
    return member;
}

static void read_member(struct member *member)
{
    struct proc_stat stat;
    if (!proc_read_stat(member->pid, 0, &stat) ||
        (member->started_ns && member->started_ns != stat.started_ns)) {
        member->ended = member->gone = true;
        return;
    }
    member->started_ns = stat.started_ns;
    member->parent_pid = stat.parent_pid;
    // A leader that has exited is a zombie too, while its threads go on.
    member->ended = stat.state == 'Z' && stat.threads <= 1;
    member->stirred = member->ended;
    // The exact total, divided as the coarse figures say.
    uint64_t exact_ns = 0;
    proc_cpu_ns(member->pid, &exact_ns);
    uint64_t user_ns = MAX(exact_ns, stat.user_ns + stat.system_ns) - stat.system_ns;
    member->own = (struct cpu_time){user_ns, stat.system_ns};
    member->used = (struct cpu_time){user_ns + stat.children_user_ns,
                                     stat.system_ns + stat.children_system_ns};
}

void members_add(struct members *members, uint32_t pid, uint64_t since_ns)
{
    read_member(insert(members, pid, 0, since_ns));
}

void members_note_earlier_children(struct members *members)
{
    g_autoptr(GArray) pids = proc_all_pids();
    for (unsigned i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        struct proc_stat stat;
        if (proc_read_stat(pid, 0, &stat) && !stat.kernel_thread &&
            (members->everything || find(members, stat.parent_pid)))
            g_array_append_val(members->earlier_children, pid);
    }
}

const GArray *members_earlier_children(const struct members *members)
{
    return members->earlier_children;
}

void members_refuse(struct members *members, uint32_t pid)
{
    find(members, pid)->refused = true;
}

bool members_adopt(struct members *members, uint32_t pid, uint64_t since_ns)
{
    if (find(members, pid))
        return false;
    members_add(members, pid, since_ns);
    return true;
}

void members_remove(struct members *members, uint32_t pid)
{
    g_hash_table_remove(members->by_pid, GUINT_TO_POINTER(pid));
}

bool members_contain(const struct members *members, uint32_t pid)
{
    const struct member *member = find(members, pid);
    return member && !member->gone;
}

static bool counts_at(const struct member *member, uint64_t time_ns)
{
    return member && !member->refused && member->since_ns <= time_ns;
}

static bool admit_process(struct members *members, const struct capture_record *record)
{
    const struct member *known = find(members, (uint32_t)record->pid);
    if (known && known->since_ns > record->time_ns)
        return false;
    const struct member *parent = find(members, (uint32_t)record->parent.pid);
    if (members->everything || counts_at(parent, record->time_ns)) {
        insert(members, (uint32_t)record->pid, (uint32_t)record->parent.pid, record->time_ns);
        return true;
    }
    members_remove(members, (uint32_t)record->pid);
    return false;
}

bool members_admit(struct members *members, const struct capture_record *record)
{
    // Tasks outside our pid namespace have pid 0, and those in their last moment -1.
    if (record->pid <= 0 || record->tid <= 0)
        return false;
    if (record->kind == RECORD_FORK && record->pid != record->parent.pid)
        return admit_process(members, record);
    if (members->everything && !find(members, (uint32_t)record->pid))
        members_add(members, (uint32_t)record->pid, 0);
    struct member *member = find(members, (uint32_t)record->pid);
    if (!counts_at(member, record->time_ns))
        return false;
    member->stirred = true;
    return true;
}

static int compare_pids(const void *left, const void *right)
{
    return (int)*(const uint32_t *)left - (int)*(const uint32_t *)right;
}

GArray *members_living(const struct members *members)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GHashTableIter all;
    g_hash_table_iter_init(&all, members->by_pid);
    for (const struct member *member; g_hash_table_iter_next(&all, NULL, (void **)&member);)
        if (!member->ended && !member->refused)
            g_array_append_val(pids, member->pid);
    g_array_sort(pids, compare_pids);
    return pids;
}

bool members_have_ended(const struct members *members)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, members->by_pid);
    for (const struct member *member; g_hash_table_iter_next(&all, NULL, (void **)&member);) {
        struct member now = *member;
        // Also one that is quiet: the record of an exit comes before the memory is freed, which
        // can take seconds, and one whose events were taken off it has no such record.
        if (!now.ended)
            read_member(&now);
        if (!now.ended)
            return false;
    }
    return true;
}

static void update(struct members *members, struct member *member)
{
    struct cpu_time before = member->used, own_before = member->own;
    read_member(member);
    if (member->refused)
        return;
    members->own_growth.user_ns +=
        MAX(member->own.user_ns, own_before.user_ns) - own_before.user_ns;
    members->own_growth.system_ns += member->own.system_ns - own_before.system_ns;
    struct member *parent = member->gone ? find(members, member->parent_pid) : NULL;
    // From now on its time is part of its parent's.
    if (parent)
        member->used = (struct cpu_time){0};
    members->unreported_user_ns += (int64_t)(member->used.user_ns - before.user_ns);
    members->unreported_system_ns += (int64_t)(member->used.system_ns - before.system_ns);
    if (parent && !parent->gone)
        update(members, parent);
}

static gboolean has_gone(G_GNUC_UNUSED void *pid, void *member, G_GNUC_UNUSED void *context)
{
    return ((const struct member *)member)->gone;
}

// A small debt is rounding, and is carried. A large one is a child that nobody waited for.
static uint64_t settle(int64_t *unreported_ns)
{
    const int64_t rounding_ns = 20000000;
    int64_t due_ns = *unreported_ns;
    *unreported_ns = due_ns < 0 && due_ns >= -rounding_ns ? due_ns : 0;
    return (uint64_t)MAX(due_ns, 0);
}

static void update_each(struct members *members, bool read_all)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, members->by_pid);
    for (struct member *member; g_hash_table_iter_next(&all, NULL, (void **)&member);)
        if (!member->gone && (read_all || member->stirred))
            update(members, member);
}

unsigned members_count_reaped_strangers(struct members *members)
{
    for (unsigned i = members->earlier_children->len; i-- > 0;) {
        uint32_t pid = g_array_index(members->earlier_children, uint32_t, i);
        if (getpgid((pid_t)pid) >= 0)
            continue;
        g_array_remove_index_fast(members->earlier_children, i);
        const struct member *member = find(members, pid);
        members->reaped_strangers += !member || !member->started_ns || member->refused;
    }
    return members->reaped_strangers;
}

struct cpu_time members_read_time(struct members *members, bool read_all)
{
    // One reading late, so that their last records have passed.
    g_hash_table_foreach_remove(members->by_pid, has_gone, NULL);
    members->own_growth = (struct cpu_time){0};
    update_each(members, read_all);
    if (members_count_reaped_strangers(members) > members->reaped_at_reading) {
        members->reaped_at_reading = members->reaped_strangers;
        // Its time cannot be told from that of other children, so this reading counts none of them.
        update_each(members, true);
        members->unreported_user_ns = members->unreported_system_ns = 0;
        return members->own_growth;
    }
    return (struct cpu_time){settle(&members->unreported_user_ns),
                             settle(&members->unreported_system_ns)};
}
