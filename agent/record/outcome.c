// Tells of the ways in which a target slips away: a library that the loader could not find, a
// change of user that drops the events, and a command that ends but leaves its work running.
#include "base/clock.h"
#include "host/proc.h"
#include "record/collector.h"
#include "record/exec_failure.h"

#define LOADER_FAILURE_STATUS 127

static void check_detachment(struct recording *recording, uint32_t pid)
{
    struct proc_status status;
    struct proc_stat stat;
    if (!proc_read_status(pid, &status) || !proc_read_stat(pid, 0, &stat))
        return;
    bool gained_rights = status.effective_uid != status.uid || status.effective_gid != status.gid ||
                         (geteuid() != 0 && (status.uid != geteuid() || status.capabilities));
    if (gained_rights)
        diagnoses_add(recording->diagnoses, CODE_TARGET_DETACHED, SEVERITY_WARNING,
                      "record as root, with the bpf source: sudo hotline record ...",
                      "Pid %u (%s) ran a program that gains privileges, so the kernel took the "
                      "events off it. "
                      "Nothing that it did after %.2f s was sampled.",
                      pid, stat.name,
                      seconds_from_ns(pipeline_time(recording->pipeline, clock_now_ns())));
}

// To the perf source such an exec looks like an exit.
static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    GArray **suspects = state;
    if (record->kind != RECORD_EXIT || record->pid != record->tid ||
        capture_bpf(recording->capture))
        return;
    if (!*suspects)
        *suspects = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(*suspects, record->pid);
}

static void check_suspects(void *state, struct recording *recording)
{
    g_autoptr(GArray) suspects = g_steal_pointer((GArray **)state);
    for (unsigned i = 0; suspects && i < suspects->len; i++)
        check_detachment(recording, g_array_index(suspects, uint32_t, i));
}

static void check_libraries(struct recording *recording)
{
    const struct launch *launch = &recording->launch;
    if (launch->end.si_code != CLD_EXITED || launch->end.si_status != LOADER_FAILURE_STATUS)
        return;
    AUTO_ERROR error =
        exec_missing_library(processes_find(pipeline_processes(recording->pipeline), launch->pid));
    if (error)
        diagnoses_add(recording->diagnoses, error->code, SEVERITY_ERROR, error->fix,
                      "The command exited with status %d: %s.", LOADER_FAILURE_STATUS,
                      error->message);
}

static void check_survivors(struct recording *recording)
{
    g_autoptr(GArray) pids = members_living(recording->members);
    struct proc_stat stat;
    if (pids->len == 0 || !proc_read_stat(g_array_index(pids, uint32_t, 0), 0, &stat))
        return;
    uint32_t pid = g_array_index(pids, uint32_t, 0);
    diagnosis_set_fix(
        diagnoses_add(recording->diagnoses, CODE_TARGET_DETACHED, SEVERITY_INFO, NULL,
                      "The recording ended with the command, which left %u %s running, such as "
                      "pid %u (%s).",
                      pids->len, pids->len == 1 ? "process" : "processes", pid, stat.name),
        "keep the command in the foreground, or attach: hotline record --pid %u -d 30", pid);
}

static void flush(void *state, struct recording *recording, G_GNUC_UNUSED uint64_t now_ns)
{
    check_suspects(state, recording);
    if (!recording->stop_reason || !recording->launch.has_ended)
        return;
    check_libraries(recording);
    check_survivors(recording);
}

static void destroy(void *state)
{
    g_clear_pointer((GArray **)state, g_array_unref);
}

const struct collector_type outcome_collector = {
    .state_size = sizeof(GArray *),
    .observe = observe,
    .poll = check_suspects,
    .flush = flush,
    .destroy = destroy,
};
