// Tells of the ways in which a target slips away: a library that the loader could not find, a
// program whose exec drops the events, tasks too brief for their own timers, workers that were
// started before the attach, and a command that ends but leaves its work running.
#include "base/clock.h"
#include "base/text.h"
#include "host/proc.h"
#include "record/collector.h"
#include "record/exec_failure.h"

#define LOADER_FAILURE_STATUS 127
// A script may run sudo a thousand times.
#define MOST_TOLD 3
#define LEAST_SAMPLED_SHARE 0.7
// Of measured time, below which a shortfall may be rounding.
#define SURE_PERIODS 100
#define SURE_NS (250 * NS_PER_MS)

struct outcome {
    char last_program[64]; // the name in the latest exec
    pid_t last_exec_pid;
    unsigned detachments;
    uint64_t exits;
    bool has_checked_children;
};

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    struct outcome *outcome = state;
    if (record->kind == RECORD_EXEC) {
        g_strlcpy(outcome->last_program, record->name, sizeof(outcome->last_program));
        outcome->last_exec_pid = record->pid;
    }
    outcome->exits += record->kind == RECORD_EXIT;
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

// Attaching to a server's master process is a common way to see nothing of its workers.
static void check_earlier_children(struct recording *recording)
{
    const GArray *children = members_earlier_children(recording->members);
    g_autoptr(GString) pids = g_string_new(NULL);
    struct proc_stat stat, example = {0};
    unsigned count = 0;
    for (unsigned i = 0; i < children->len; i++) {
        uint32_t pid = g_array_index(children, uint32_t, i);
        if (pid == (uint32_t)getpid() || members_contain(recording->members, pid) ||
            !proc_read_stat(pid, 0, &stat) || stat.state == 'Z')
            continue;
        example = stat;
        if (++count <= MOST_TOLD)
            g_string_append_printf(pids, "%s%u", pids->len ? ", " : "", pid);
    }
    if (count == 0)
        return;
    g_autofree char *name = text_command_line((const char *[]){example.name}, 1);
    diagnosis_set_fix(diagnoses_add(recording->diagnoses, CODE_TARGET_DETACHED, SEVERITY_INFO, NULL,
                                    "%u of the target's child processes had started before the "
                                    "attach, so they are not recorded (pid %s%s).",
                                    count, pids->str, count > MOST_TOLD ? "..." : ""),
                      "add them to --pid, or attach by name: hotline record --name %s", name);
}

// With the perf source each task has a timer of its own, which starts from a whole period.
static void check_brief_tasks(const struct outcome *outcome, struct recording *recording)
{
    const struct plan_event *event = &recording->plan->events[0];
    const struct capture *capture = recording->capture;
    if (capture_bpf(capture) || recording->target.kind == TARGET_SYSTEM || !event->measures_time ||
        event->hardware || outcome->detachments || capture_lost_samples(capture, true) ||
        capture_throttled_ns(capture))
        return;
    const struct cpu_time *time = &recording->cpu_time;
    uint64_t measured_ns = time->user_ns + (recording->plan->kernel_hidden ? 0 : time->system_ns);
    uint64_t sampled_ns = recording->tallies[0].periods;
    if (measured_ns < MAX(SURE_NS, SURE_PERIODS * event->period) ||
        (double)sampled_ns >= LEAST_SAMPLED_SHARE * (double)measured_ns ||
        sampled_ns + outcome->exits * event->period < measured_ns / 2)
        return;
    diagnoses_add(
        recording->diagnoses, CODE_SAMPLES_LOST, SEVERITY_WARNING,
        "record with sudo and the bpf source, or sample faster with: --rate 10000",
        "The samples stand for only %.2f s of the %.2f s of CPU that the kernel measured. "
        "%" G_GUINT64_FORMAT " threads and processes ended, and the perf source misses "
        "up to %.2g ms of each.",
        seconds_from_ns(sampled_ns), seconds_from_ns(measured_ns), outcome->exits,
        (double)event->period / (double)NS_PER_MS);
}

static void flush(void *state, struct recording *recording, G_GNUC_UNUSED uint64_t now_ns)
{
    struct outcome *outcome = state;
    if (recording->target.kind == TARGET_PIDS && !outcome->has_checked_children)
        check_earlier_children(recording);
    outcome->has_checked_children = true;
    if (!recording->stop_reason)
        return;
    check_brief_tasks(outcome, recording);
    if (!recording->launch.has_ended)
        return;
    check_libraries(recording);
    check_survivors(recording);
}

const struct collector_type outcome_collector = {
    .state_size = sizeof(struct outcome),
    .observe = observe,
    .flush = flush,
};
