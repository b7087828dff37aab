// While a target hardly runs, samples say nothing about it. This looks at where its threads are
// blocked, so that the result can.
#include <errno.h>

#include "base/clock.h"
#include "capture/blocked.h"
#include "host/files.h"
#include "host/proc.h"
#include "host/refusal.h"
#include "record/collector.h"

// Early, since a launched command may soon be gone. Each look then waits longer than the last.
#define FIRST_LOOK_NS (100 * NS_PER_MS)
#define LOOK_BACKOFF 3
#define IDLE_SHARE 0.1
#define MOST_THREADS 2000

struct sleepers {
    uint64_t last_look_ns; // of unpaused time
    bool explained;
};

static void look_at_thread(struct recording *recording, uint32_t pid, uint32_t tid, uint64_t now_ns)
{
    g_autofree struct blocked_thread *thread = blocked_thread_read(pid, tid);
    if (!thread)
        return;
    Result__Sleeper sleeper = RESULT__SLEEPER__INIT;
    sleeper.thread_id = pipeline_thread(recording->pipeline, (pid_t)pid, (pid_t)tid);
    sleeper.stack_id =
        pipeline_stack(recording->pipeline, (pid_t)pid, (pid_t)tid, now_ns, &thread->stacks);
    sleeper.time_ns = pipeline_time(recording->pipeline, now_ns);
    result_writer_add(recording->writer, &sleeper.base, RESULT_ONCE);
}

// Sampling a process takes fewer rights than reading its memory does.
static void explain_refusal(struct sleepers *sleepers, struct recording *recording, uint32_t pid)
{
    g_autofree char *state = host_read("/proc/%u/syscall", pid);
    if (state || sleepers->explained || (errno != EPERM && errno != EACCES))
        return;
    sleepers->explained = true;
    AUTO_ERROR refusal = refusal_explain(REQUEST_PROCESS, errno, pid);
    diagnoses_add(recording->diagnoses, refusal->code, SEVERITY_INFO, refusal->fix,
                  "Where the target's threads sleep could not be read: %s.", refusal->message);
}

static void look(struct sleepers *sleepers, struct recording *recording, uint64_t now_ns)
{
    sleepers->last_look_ns = recording_unpaused_ns(recording, now_ns);
    double busy_ns = (double)recording->tallies[0].samples * (double)recording->plan->interval_ns;
    if (busy_ns > IDLE_SHARE * (double)sleepers->last_look_ns)
        return;
    g_autoptr(GArray) pids = members_living(recording->members);
    unsigned looked_at = 0;
    for (unsigned i = 0; i < pids->len && looked_at < MOST_THREADS; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        if (i == 0)
            explain_refusal(sleepers, recording, pid);
        g_autoptr(GArray) tids = proc_threads(pid);
        for (unsigned j = 0; j < tids->len && looked_at++ < MOST_THREADS; j++)
            look_at_thread(recording, pid, g_array_index(tids, uint32_t, j), now_ns);
    }
}

static void look_when_due(void *state, struct recording *recording)
{
    struct sleepers *sleepers = state;
    uint64_t now_ns = clock_now_ns();
    uint64_t due_ns = MAX(FIRST_LOOK_NS, sleepers->last_look_ns * LOOK_BACKOFF);
    if (recording->paused || recording_unpaused_ns(recording, now_ns) < due_ns)
        return;
    drain_catch_up(capture_drain(recording->capture));
    look(sleepers, recording, now_ns);
}

static bool wanted(const struct recording *recording)
{
    return recording->target.kind != TARGET_SYSTEM;
}

const struct collector_type sleepers_collector = {
    .state_size = sizeof(struct sleepers),
    .wanted = wanted,
    .poll = look_when_due,
};
