// Tells of the ways in which a target slips away: a library that the loader could not find, a
// program whose exec drops the events, and a command that ends but leaves its work running.
#include "base/clock.h"
#include "host/proc.h"
#include "record/collector.h"
#include "record/exec_failure.h"

#define LOADER_FAILURE_STATUS 127
// A script may run sudo a thousand times.
#define MOST_TOLD 3

struct outcome {
    char last_program[64]; // the name in the latest exec
    pid_t last_exec_pid;
    unsigned detachments;
};

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    struct outcome *outcome = state;
    if (record->kind == RECORD_EXEC) {
        g_strlcpy(outcome->last_program, record->name, sizeof(outcome->last_program));
        outcome->last_exec_pid = record->pid;
    }
    if (record->kind != RECORD_EXIT || !record->detached || ++outcome->detachments > MOST_TOLD)
        return;
    diagnoses_add(recording->diagnoses, CODE_TARGET_DETACHED, SEVERITY_WARNING,
                  "record as root, with the bpf source: sudo hotline record ...",
                  "Pid %d ran %s, which is setuid, holds capabilities or may not be read, so the "
                  "kernel took the events off it. Nothing that it did after %.2f s was sampled.",
                  record->pid,
                  record->pid == outcome->last_exec_pid ? outcome->last_program : "a program",
                  seconds_from_ns(pipeline_time(recording->pipeline, record->time_ns)));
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

static void flush(G_GNUC_UNUSED void *state, struct recording *recording,
                  G_GNUC_UNUSED uint64_t now_ns)
{
    if (!recording->stop_reason || !recording->launch.has_ended)
        return;
    check_libraries(recording);
    check_survivors(recording);
}

const struct collector_type outcome_collector = {
    .state_size = sizeof(struct outcome),
    .observe = observe,
    .flush = flush,
};
