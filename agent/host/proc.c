#include "host/proc.h"

#include <inttypes.h>
#include <pwd.h>
#include <sched.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/cgroup.h"
#include "host/cpus.h"
#include "host/files.h"

#define KERNEL_THREAD_FLAG 0x00200000
#define LONGEST_COMMAND_LINE (128 << 10)

// The numbers that proc(5) gives the fields of a stat file.
enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS,
    STAT_CHILDREN_MINOR_FAULTS,
    STAT_MAJOR_FAULTS,
    STAT_CHILDREN_MAJOR_FAULTS,
    STAT_USER,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24,
    STAT_LAST_CPU = 39,
};

static GArray *numbered_entries(const char *path)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(DIR) folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        uint32_t id = g_ascii_strtoull(entry->d_name, NULL, 10);
        if (id)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *proc_all_pids(void)
{
    return numbered_entries("/proc");
}

GArray *proc_threads(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    return numbered_entries(path);
}

bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
    // The name may hold spaces and brackets of its own.
    const char *open = text ? strchr(text, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close || strnlen(close, 3) < 3)
        return false;
    uint64_t field[STAT_LAST_CPU + 1] = {0};
    const char *at = close + 3;
    for (int i = STAT_PARENT; i <= STAT_LAST_CPU; i++) {
        char *end = NULL;
        field[i] = g_ascii_strtoull(at, &end, 10);
        if (end == at)
            return false;
        at = end;
    }
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *stat = (struct proc_stat){
        .state = close[2],
        .kernel_thread = field[STAT_FLAGS] & KERNEL_THREAD_FLAG,
        .parent_pid = field[STAT_PARENT],
        .threads = field[STAT_THREADS],
        .last_cpu = field[STAT_LAST_CPU],
        .started_ns = field[STAT_STARTED] * tick_ns,
        .user_ns = field[STAT_USER] * tick_ns,
        .system_ns = field[STAT_SYSTEM] * tick_ns,
        .children_user_ns = field[STAT_CHILDREN_USER] * tick_ns,
        .children_system_ns = field[STAT_CHILDREN_SYSTEM] * tick_ns,
        .minor_faults = field[STAT_MINOR_FAULTS],
        .major_faults = field[STAT_MAJOR_FAULTS],
        .children_faults = field[STAT_CHILDREN_MINOR_FAULTS] + field[STAT_CHILDREN_MAJOR_FAULTS],
        .resident_bytes = field[STAT_RESIDENT] * (uint64_t)getpagesize(),
    };
    memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof stat->name - 1));
    return true;
}

bool proc_read_stat(uint32_t pid, uint32_t tid, struct proc_stat *stat)
{
    g_autofree char *text =
        tid ? host_read("/proc/%u/task/%u/stat", pid, tid) : host_read("/proc/%u/stat", pid);
    return proc_parse_stat(text, stat);
}

bool proc_cpu_ns(uint32_t pid, uint64_t *ns)
{
    clockid_t clock = 0;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0)
        return false;
    *ns = clock_read_ns(clock);
    return *ns > 0;
}

static bool read_ids(const char *text, const char *key, uint32_t *real, uint32_t *effective,
                     uint32_t *saved)
{
    const char *ids = host_field(text, key);
    return ids && sscanf(ids, "%u %u %u", real, effective, saved) == 3;
}

bool proc_read_status(uint32_t id, struct proc_status *status)
{
    g_autofree char *text = host_read("/proc/%u/status", id);
    g_autofree char *nested = host_field_text(text, "NStgid");
    const char *innermost = nested ? (strrchr(nested, '\t') ?: nested) : NULL;
    uint32_t pid = host_field_number(text, "Tgid");
    *status = (struct proc_status){
        .pid = pid,
        .inner_pid = innermost ? g_ascii_strtoull(innermost, NULL, 10) : pid,
        .capabilities = g_ascii_strtoull(host_field(text, "CapEff") ?: "", NULL, 16),
        .seccomp = host_field_number(text, "Seccomp") != 0,
        .voluntary_switches = host_field_number(text, "voluntary_ctxt_switches"),
        .involuntary_switches = host_field_number(text, "nonvoluntary_ctxt_switches"),
    };
    return read_ids(text, "Uid", &status->uid, &status->effective_uid, &status->saved_uid) &&
           read_ids(text, "Gid", &status->gid, &status->effective_gid, &status->saved_gid);
}

uint32_t proc_inner_tid(uint32_t tid)
{
    g_autofree char *status = host_read("/proc/%u/status", tid);
    g_autofree char *ids = host_field_text(status, "NSpid");
    const char *last = ids ? strrchr(ids, '\t') : NULL;
    return last ? (uint32_t)g_ascii_strtoull(last, NULL, 10) : tid;
}

bool proc_read_schedstat(uint32_t pid, uint32_t tid, struct proc_schedstat *schedstat)
{
    g_autofree char *text = host_read("/proc/%u/task/%u/schedstat", pid, tid);
    return text && sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &schedstat->running_ns,
                          &schedstat->runnable_ns, &schedstat->timeslices) == 3;
}

static GStrv read_words(uint32_t id)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/cmdline", id);
    size_t size = 0;
    g_autofree char *text = host_read_start(path, LONGEST_COMMAND_LINE, &size);
    // A server that rewrites its title pads it with NULs.
    while (size && !text[size - 1])
        size--;
    if (!size)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

GStrv proc_command_line(uint32_t pid)
{
    GStrv words = read_words(pid);
    if (words)
        return words;
    // A main thread that has ended has none, but the other threads still do.
    g_autoptr(GArray) tids = proc_threads(pid);
    return tids->len > 1 ? read_words(g_array_index(tids, uint32_t, 1)) : NULL;
}

GArray *proc_affinity(uint32_t pid)
{
    uint32_t count = cpus_possible_count();
    size_t size = CPU_ALLOC_SIZE(count);
    g_autofree cpu_set_t *all = g_malloc0(size);
    g_autofree cpu_set_t *one = g_malloc0(size);
    g_autoptr(GArray) tids = proc_threads(pid);
    for (unsigned i = 0; i < tids->len; i++)
        if (sched_getaffinity(g_array_index(tids, pid_t, i), size, one) == 0)
            CPU_OR_S(size, all, all, one);
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t cpu = 0; cpu < count; cpu++)
        if (CPU_ISSET_S(cpu, size, all))
            g_array_append_val(cpus, cpu);
    return cpus;
}

double proc_usable_cpus(uint32_t pid)
{
    g_autoptr(GArray) cpus = proc_affinity(pid);
    double quota = 0;
    AUTO_CGROUP limiting = cgroup_limiting(pid, &quota);
    return limiting ? MIN(quota, cpus->len) : cpus->len;
}

char *proc_user_name(uint32_t uid)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    return found ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
}
