// The target's resident size, page faults and time held back by a CPU quota. They come from /proc
// and the cgroup tree, which costs the target nothing.
#include "base/clock.h"
#include "host/files.h"
#include "host/proc.h"
#include "record/collector.h"

// A target with more processes than this is read less often, so that the cost stays the same.
#define PROCESSES_PER_READING 50
#define FINE_START_NS (500 * NS_PER_MS)

struct process_usage {
    uint32_t parent_pid;
    uint64_t own_faults;
    uint64_t faults; // with those of the children that it has waited for
};

struct usage {
    GHashTable *processes; // pid to struct process_usage
    struct cgroup *limiting;
    uint64_t resident_bytes;
    // The sums since the start, and what they grew by while the recording was paused.
    int64_t faults, faults_in_pauses;
    uint64_t throttled_ns, throttled_in_pauses_ns;
    uint64_t reported_faults;
    unsigned turns;
    unsigned reaped_strangers;
    bool read_in_pause;
};

static struct process_usage usage_of(const struct proc_stat *stat)
{
    uint64_t own_faults = stat->minor_faults + stat->major_faults;
    return (struct process_usage){stat->parent_pid, own_faults, own_faults + stat->children_faults};
}

static struct process_usage *remember(struct usage *usage, uint32_t pid)
{
    void *key = GUINT_TO_POINTER(pid);
    if (!g_hash_table_contains(usage->processes, key))
        g_hash_table_insert(usage->processes, key, g_new0(struct process_usage, 1));
    return g_hash_table_lookup(usage->processes, key);
}

// Gives the faults that the processes have had themselves since the last reading.
static int64_t read_processes(struct usage *usage, const struct recording *recording)
{
    g_autoptr(GArray) living = members_living(recording->members);
    for (unsigned i = 0; i < living->len; i++)
        remember(usage, g_array_index(living, uint32_t, i));
    usage->resident_bytes = 0;
    int64_t own_growth = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, usage->processes);
    void *key = NULL;
    for (struct process_usage *process; g_hash_table_iter_next(&all, &key, (void **)&process);) {
        uint32_t pid = GPOINTER_TO_UINT(key);
        struct proc_stat stat;
        if (members_contain(recording->members, pid) && proc_read_stat(pid, 0, &stat)) {
            struct process_usage now = usage_of(&stat);
            usage->faults += (int64_t)(now.faults - process->faults);
            own_growth += (int64_t)(now.own_faults - process->own_faults);
            usage->resident_bytes += stat.resident_bytes;
            *process = now;
            continue;
        }
        // Its faults have moved to its parent.
        if (g_hash_table_contains(usage->processes, GUINT_TO_POINTER(process->parent_pid)))
            usage->faults -= (int64_t)process->faults;
        g_hash_table_iter_remove(&all);
    }
    return own_growth;
}

static void read_target(struct usage *usage, const struct recording *recording)
{
    int64_t before = usage->faults;
    int64_t own_growth = read_processes(usage, recording);
    unsigned reaped = members_count_reaped_strangers(recording->members);
    if (reaped == usage->reaped_strangers)
        return;
    usage->reaped_strangers = reaped;
    own_growth += read_processes(usage, recording);
    usage->faults = before + own_growth;
}

static void read_usage(struct usage *usage, const struct recording *recording)
{
    if (recording->target.kind == TARGET_SYSTEM) {
        g_autofree char *machine = host_read("/proc/vmstat");
        usage->faults = (int64_t)host_field_number(machine, "pgfault");
        usage->resident_bytes = (host_field_number(machine, "nr_anon_pages") +
                                 host_field_number(machine, "nr_mapped")) *
                                getpagesize();
    } else {
        read_target(usage, recording);
    }
    if (usage->limiting)
        usage->throttled_ns = MAX(usage->throttled_ns, cgroup_throttled_ns(usage->limiting));
}

static struct error *start(void *state, G_GNUC_UNUSED struct recording *recording)
{
    ((struct usage *)state)->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return NULL;
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    struct usage *usage = state;
    struct proc_stat stat;
    if (proc_read_stat(pid, 0, &stat))
        *remember(usage, pid) = usage_of(&stat);
    double quota_cpus = 0;
    if (!recording->resumed_ns && g_hash_table_size(usage->processes) == 1 && !usage->limiting)
        usage->limiting = cgroup_limiting(pid, &quota_cpus);
}

static void set_paused(void *state, struct recording *recording, bool paused)
{
    struct usage *usage = state;
    if (paused)
        return;
    usage->read_in_pause = false;
    struct usage before = *usage;
    read_usage(usage, recording);
    usage->faults_in_pauses += usage->faults - before.faults;
    usage->throttled_in_pauses_ns += usage->throttled_ns - before.throttled_ns;
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct usage *usage = state;
    unsigned turns_per_reading = 1 + g_hash_table_size(usage->processes) / PROCESSES_PER_READING;
    bool is_last = recording->paused || recording->stop_reason;
    if (!recording->resumed_ns || (++usage->turns % turns_per_reading && !is_last))
        return;
    // A recording that ends in a pause has had its last reading.
    if (!recording->paused || !usage->read_in_pause)
        read_usage(usage, recording);
    usage->read_in_pause = recording->paused;
    usage->reported_faults =
        MAX((int64_t)usage->reported_faults, usage->faults - usage->faults_in_pauses);
    Result__Usage record = RESULT__USAGE__INIT;
    record.time_ns = pipeline_time(recording->pipeline, now_ns);
    record.resident_bytes = usage->resident_bytes;
    record.page_faults = usage->reported_faults;
    record.quota_throttled_ns = usage->throttled_ns - usage->throttled_in_pauses_ns;
    result_writer_add(recording->writer, &record.base, RESULT_ONCE);
}

// An analysis of memory wants a finer curve than one point a frame, and a program that ends before
// the first frame would have none.
static void poll_finely(void *state, struct recording *recording)
{
    uint64_t now_ns = clock_now_ns();
    if (!recording->paused && (recording_unpaused_ns(recording, now_ns) < FINE_START_NS ||
                               g_strv_contains(recording->plan->analysis->roles, "loads")))
        flush(state, recording, now_ns);
}

static void destroy(void *state)
{
    struct usage *usage = state;
    g_clear_pointer(&usage->processes, g_hash_table_unref);
    cgroup_free(usage->limiting);
}

const struct collector_type usage_collector = {
    .state_size = sizeof(struct usage),
    .start = start,
    .add_process = add_process,
    .set_paused = set_paused,
    .poll = poll_finely,
    .flush = flush,
    .destroy = destroy,
};
