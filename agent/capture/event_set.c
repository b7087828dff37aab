#include "capture/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/perf_ring.h"
#include "host/cpus.h"
#include "host/proc.h"
#include "host/refusal.h"

// Threads that start while we list them inherit the events from those already opened, so the list
// need not be stable: a few rounds only close the gap for the threads of unopened parents.
#define MAX_LISTING_ROUNDS 4
#define FEWEST_STACKS_IN_RING 8
#define WHOLE_CPU (-1)

struct member {
    struct event_attr event;
    uint32_t tag;
};

struct opened {
    uint64_t perf_id;
    int fd;
    uint32_t tag;
    uint32_t cpu;
    bool follows_task;
};

struct event_set {
    GArray *members;
    GArray *online_cpus;
    GHashTable *opened;    // perf id -> struct opened
    GHashTable *open_cpus; // a set
    GHashTable *speakers;  // tid -> the struct opened that its records are taken from
    bool may_repeat;
    GArray *ring_fds; // by index into online_cpus; empty without rings
    event_opened_hook hook;
    void *hook_context;
    bool enabled;
};

static void opened_free(void *item)
{
    close(((struct opened *)item)->fd);
    g_free(item);
}

static void close_item(void *item)
{
    close(*(int *)item);
}

struct event_set *event_set_create(void)
{
    struct event_set *set = g_new0(struct event_set, 1);
    set->members = g_array_new(FALSE, FALSE, sizeof(struct member));
    set->online_cpus = cpus_online();
    set->opened = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, opened_free);
    set->open_cpus = g_hash_table_new(NULL, NULL);
    set->speakers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    set->ring_fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(set->ring_fds, close_item);
    return set;
}

void event_set_destroy(struct event_set *set)
{
    if (!set)
        return;
    g_hash_table_unref(set->speakers);
    g_hash_table_unref(set->opened);
    g_hash_table_unref(set->open_cpus);
    g_array_unref(set->ring_fds);
    g_array_unref(set->online_cpus);
    g_array_unref(set->members);
    g_free(set);
}

static struct member *member_at(const struct event_set *set, unsigned index)
{
    return &g_array_index(set->members, struct member, index);
}

void event_set_add(struct event_set *set, const struct event_attr *event, uint32_t tag)
{
    struct member member = {*event, tag};
    struct perf_event_attr *attr = &member.event.attr;
    attr->size = sizeof(*attr);
    attr->read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    g_array_append_val(set->members, member);
}

struct error *event_set_map_rings(struct event_set *set, struct drain *drain,
                                  struct ring_request request)
{
    for (unsigned i = 0; i < set->members->len; i++) {
        member_at(set, i)->event.attr.sample_type |= PERF_RING_SAMPLE_TYPE;
        member_at(set, i)->event.attr.sample_id_all = 1;
    }
    TRY(perf_rings_open(drain, set->online_cpus, event_set_layout(set), &request, set->ring_fds));
    for (unsigned i = 0; i < set->members->len; i++) {
        struct perf_event_attr *attr = &member_at(set, i)->event.attr;
        attr->sample_stack_user =
            MIN(attr->sample_stack_user, request.bytes / FEWEST_STACKS_IN_RING);
    }
    return NULL;
}

const struct perf_event_attr *event_set_layout(const struct event_set *set)
{
    return &member_at(set, 0)->event.attr;
}

void event_set_on_open(struct event_set *set, event_opened_hook hook, void *context)
{
    set->hook = hook;
    set->hook_context = context;
}

// Drops what older kernels do not know, newest first, and leaves it out from then on.
static int open_stepping_down(struct perf_event_attr *attr, int tid, int cpu, int leader_fd)
{
    for (;;) {
        int fd = event_open(attr, tid, cpu, leader_fd);
        if (fd >= 0 || errno != EINVAL)
            return fd;
        if (attr->read_format & PERF_FORMAT_LOST)
            attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        else if (attr->build_id)
            attr->build_id = 0;
        else
            return fd;
    }
}

static struct error *adopt(struct event_set *set, struct opened opened, unsigned cpu_index)
{
    ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.perf_id);
    struct opened *kept = g_memdup2(&opened, sizeof(opened));
    g_hash_table_insert(set->opened, &kept->perf_id, kept);
    if (set->ring_fds->len && ioctl(opened.fd, PERF_EVENT_IOC_SET_OUTPUT,
                                    g_array_index(set->ring_fds, int, cpu_index)) < 0)
        return refusal_explain(REQUEST_RING, errno, 0);
    if (set->hook)
        TRY(set->hook(set->hook_context, opened.fd, opened.tag));
    // Only now, or its first records would have nowhere to go.
    if (set->enabled)
        ioctl(opened.fd, PERF_EVENT_IOC_ENABLE, 0);
    return NULL;
}

static struct error *open_members(struct event_set *set, uint32_t pid, int tid, unsigned cpu_index)
{
    uint32_t cpu = g_array_index(set->online_cpus, uint32_t, cpu_index);
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < set->members->len; i++) {
        struct event_attr *event = &member_at(set, i)->event;
        if (!cpus_contain(event->cpus, cpu))
            continue;
        void *group = GUINT_TO_POINTER(event->group);
        void *leader = GINT_TO_POINTER(-1);
        bool has_leader =
            event->group && g_hash_table_lookup_extended(leaders, group, NULL, &leader);
        event->attr.disabled = 1;
        event->attr.inherit = tid != WHOLE_CPU;
        int fd = open_stepping_down(&event->attr, tid, (int)cpu, GPOINTER_TO_INT(leader));
        // The thread has ended, or the CPU has gone offline.
        if (fd < 0 && (errno == ESRCH || errno == ENODEV))
            return NULL;
        if (fd < 0)
            return refusal_explain(tid == WHOLE_CPU ? REQUEST_CPU_EVENT : REQUEST_TASK_EVENT, errno,
                                   pid);
        if (!has_leader)
            g_hash_table_insert(leaders, group, GINT_TO_POINTER(fd));
        TRY(adopt(set, (struct opened){0, fd, member_at(set, i)->tag, cpu, tid != WHOLE_CPU},
                  cpu_index));
    }
    return NULL;
}

struct error *event_set_open_cpus(struct event_set *set, const GArray *cpus)
{
    for (unsigned i = 0; i < set->online_cpus->len; i++) {
        uint32_t cpu = g_array_index(set->online_cpus, uint32_t, i);
        if (cpus_contain(cpus, cpu) && g_hash_table_add(set->open_cpus, GUINT_TO_POINTER(cpu)))
            TRY(open_members(set, 0, WHOLE_CPU, i));
    }
    return NULL;
}

bool event_set_covers_all_cpus(const struct event_set *set)
{
    return g_hash_table_size(set->open_cpus) == set->online_cpus->len;
}

struct error *event_set_open_process(struct event_set *set, uint32_t pid)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    set->may_repeat |= g_hash_table_size(set->opened) > 0;
    bool found_new = true;
    for (int round = 0; found_new && round < MAX_LISTING_ROUNDS; round++) {
        g_autoptr(GArray) tids = proc_threads(pid);
        found_new = false;
        for (unsigned i = 0; i < tids->len; i++) {
            uint32_t tid = g_array_index(tids, uint32_t, i);
            if (!g_hash_table_add(seen, GUINT_TO_POINTER(tid)))
                continue;
            found_new = true;
            set->may_repeat |= round > 0;
            for (unsigned cpu_index = 0; cpu_index < set->online_cpus->len; cpu_index++)
                TRY(open_members(set, pid, (int)tid, cpu_index));
        }
    }
    log_debug("opened events on %u threads of pid %u", g_hash_table_size(seen), pid);
    return NULL;
}

bool event_set_is_repeat(struct event_set *set, uint64_t perf_id, uint32_t tid)
{
    struct opened *writer = set->may_repeat ? g_hash_table_lookup(set->opened, &perf_id) : NULL;
    if (!writer)
        return false;
    GPtrArray *speakers = g_hash_table_lookup(set->speakers, GUINT_TO_POINTER(tid));
    if (!speakers) {
        speakers = g_ptr_array_new();
        g_hash_table_insert(set->speakers, GUINT_TO_POINTER(tid), speakers);
    }
    for (unsigned i = 0; i < speakers->len; i++) {
        const struct opened *speaker = speakers->pdata[i];
        if (speaker->cpu == writer->cpu && speaker->tag == writer->tag)
            return speaker != writer;
    }
    g_ptr_array_add(speakers, writer);
    return false;
}

void event_set_forget_thread(struct event_set *set, uint32_t tid)
{
    g_hash_table_remove(set->speakers, GUINT_TO_POINTER(tid));
}

uint32_t event_set_tag_of(const struct event_set *set, uint64_t perf_id)
{
    const struct opened *opened = g_hash_table_lookup(set->opened, &perf_id);
    return opened ? opened->tag : 0;
}

#define FOR_EACH_OPENED(set, opened)             \
    GHashTableIter all;                          \
    g_hash_table_iter_init(&all, (set)->opened); \
    for (const struct opened *opened; g_hash_table_iter_next(&all, NULL, (void **)&opened);)

void event_set_enable(struct event_set *set, bool enabled)
{
    set->enabled = enabled;
    FOR_EACH_OPENED (set, opened)
        ioctl(opened->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void event_set_change_period(struct event_set *set, uint32_t tag, uint64_t period)
{
    for (unsigned i = 0; i < set->members->len; i++)
        if (member_at(set, i)->tag == tag)
            member_at(set, i)->event.attr.sample_period = period;
    FOR_EACH_OPENED (set, opened)
        if (opened->tag == tag)
            ioctl(opened->fd, PERF_EVENT_IOC_PERIOD, &period);
}

struct event_totals event_set_read(const struct event_set *set, uint32_t tag)
{
    struct event_totals totals = {0};
    FOR_EACH_OPENED (set, opened) {
        struct event_totals one = {0};
        if (opened->tag != tag || read(opened->fd, &one, sizeof(one)) <= 0)
            continue;
        totals.value += one.value;
        // A task's event counts as enabled on every CPU while the task runs on any.
        totals.enabled_ns += one.enabled_ns / (opened->follows_task ? set->online_cpus->len : 1);
        totals.running_ns += one.running_ns;
        totals.lost += one.lost;
    }
    totals.enabled_ns = MAX(totals.enabled_ns, totals.running_ns);
    return totals;
}
