#include "record/intake.h"

#include "base/clock.h"
#include "base/log.h"
#include "host/proc.h"
#include "record/collector.h"

// Looking for newcomers reads all of /proc, and gets at most one part in this many of a CPU.
#define SCAN_SHARE 50
#define MOST_REFUSALS_TOLD 3

static struct error *cover_cpus_of(struct recording *recording, uint32_t pid)
{
    if (!capture_lacks_cpus(recording->capture))
        return NULL;
    g_autoptr(GArray) cpus = proc_affinity(pid);
    return capture_cover_cpus(recording->capture, cpus);
}

struct error *intake_add_process(struct recording *recording, uint32_t pid)
{
    // Records flow before /proc is read, so that no mapping falls between the two.
    uint64_t since_ns = clock_now_ns();
    members_add(recording->members, pid, since_ns);
    struct error *error =
        capture_add_process(recording->capture, pid) ?: cover_cpus_of(recording, pid);
    if (error) {
        members_refuse(recording->members, pid);
        return error;
    }
    if (pid != (uint32_t)recording->launch.pid)
        pipeline_load_process(recording->pipeline, (pid_t)pid, since_ns);
    COLLECTORS_CALL(recording, add_process, pid);
    log_debug("pid %u joins the target", pid);
    return NULL;
}

// By now the recording runs, so one process that is refused must not end it.
static void add_newcomer(struct recording *recording, uint32_t pid)
{
    AUTO_ERROR error = pid == (uint32_t)getpid() ? NULL : intake_add_process(recording, pid);
    if (error && ++recording->intake.refused_newcomers <= MOST_REFUSALS_TOLD)
        diagnoses_add(recording->diagnoses, error->code, SEVERITY_WARNING, error->fix,
                      "Pid %u joined the target but is not sampled: %s.", pid, error->message);
}

static void reload_members(struct recording *recording, uint64_t lost_ns)
{
    if (lost_ns < recording->intake.reloaded_ns)
        return;
    recording->intake.reloaded_ns = clock_now_ns();
    g_autoptr(GArray) pids = members_living(recording->members);
    log_info("records of mappings were lost: reading those of %u processes again", pids->len);
    for (unsigned i = 0; i < pids->len; i++)
        pipeline_load_process(recording->pipeline, (pid_t)g_array_index(pids, uint32_t, i),
                              clock_now_ns());
}

static void take_sample(struct recording *recording, const struct capture_record *record)
{
    if (!recording_covers(recording, record->time_ns))
        return;
    struct event_tally *tally = &recording->tallies[record->sample.event_id - 1];
    tally->samples++;
    tally->periods += record->sample.period;
    recording->samples++;
    pipeline_feed(recording->pipeline, record);
}

// Only the target is sampled, so a sample of a stranger means that the record of a fork was lost.
// But a process that has left a cgroup keeps its events, and a scan finds those that are in it.
static void adopt_if_unknown(struct recording *recording, const struct capture_record *sample)
{
    if (sample->pid > 0 && sample->tid > 0 && recording->target.kind != TARGET_CGROUP &&
        recording->target.kind != TARGET_SYSTEM &&
        members_adopt(recording->members, (uint32_t)sample->pid, sample->time_ns))
        pipeline_load_process(recording->pipeline, sample->pid, sample->time_ns);
}

void intake_receive(void *context, const struct capture_record *record)
{
    struct recording *recording = context;
    uint32_t pid = (uint32_t)record->pid;
    if (record->kind == RECORD_SAMPLE)
        adopt_if_unknown(recording, record);
    if (record->kind == RECORD_LOST) {
        recording->awaits_exec = false;
        reload_members(recording, record->time_ns);
    } else if (!members_admit(recording->members, record)) {
        bool may_join =
            record->kind == RECORD_EXEC && record->pid > 0 && target_is_open(&recording->target);
        if (may_join && !members_contain(recording->members, pid) &&
            target_matches(&recording->target, pid))
            add_newcomer(recording, pid);
    } else if (record->kind == RECORD_SAMPLE) {
        take_sample(recording, record);
    } else if (!recording->awaits_exec || record->kind == RECORD_EXEC) {
        recording->awaits_exec = false;
        pipeline_feed(recording->pipeline, record);
        COLLECTORS_CALL(recording, observe, record);
    }
}

static void rescan(struct recording *recording)
{
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) found = target_scan(&recording->target);
    used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    recording->intake.next_scan_ns = clock_now_ns() + SCAN_SHARE * used_ns;
    // What was forked before the scan is a member once its record has passed.
    drain_catch_up(capture_drain(recording->capture));
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < found->len; i++) {
        uint32_t pid = g_array_index(found, uint32_t, i);
        g_hash_table_add(present, GUINT_TO_POINTER(pid));
        if (!members_contain(recording->members, pid))
            add_newcomer(recording, pid);
    }
    g_autoptr(GArray) living = members_living(recording->members);
    for (unsigned i = 0; recording->target.cgroup && i < living->len; i++) {
        uint32_t pid = g_array_index(living, uint32_t, i);
        struct proc_stat stat;
        if (g_hash_table_contains(present, GUINT_TO_POINTER(pid)) ||
            target_matches(&recording->target, pid) || !proc_read_stat(pid, 0, &stat) ||
            stat.state == 'Z')
            continue;
        members_remove(recording->members, pid);
        capture_remove_process(recording->capture, pid);
    }
}

void intake_refresh(struct recording *recording)
{
    if (target_is_open(&recording->target) && clock_now_ns() >= recording->intake.next_scan_ns)
        rescan(recording);
    if (!capture_lacks_cpus(recording->capture))
        return;
    g_autoptr(GArray) pids = members_living(recording->members);
    for (unsigned i = 0; i < pids->len; i++) {
        AUTO_ERROR error = cover_cpus_of(recording, g_array_index(pids, uint32_t, i));
        if (error)
            diagnoses_add(recording->diagnoses, error->code, SEVERITY_WARNING, error->fix,
                          "The target moved to a CPU that is not sampled: %s.", error->message);
    }
}
