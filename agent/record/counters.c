// Exact totals of the plan's counted events. The default analysis has none, and so puts no event on
// the target's threads.
#include <errno.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "host/cpus.h"
#include "host/proc.h"
#include "host/refusal.h"
#include "record/collector.h"

// One event on one thread and all that it starts, or on one CPU. A hybrid CPU needs a descriptor
// for each kind of core.
struct counter {
    unsigned event_index;
    int fds[EVENT_MAX_ATTRS];
};

struct counters {
    GArray *open;
    bool refused;
};

struct total {
    uint64_t value, enabled_ns, running_ns;
};

static void counter_clear(void *item)
{
    for (unsigned i = 0; i < EVENT_MAX_ATTRS; i++)
        fd_clear(&((struct counter *)item)->fds[i]);
}

static bool wanted(const struct recording *recording)
{
    for (unsigned i = 0; i < recording->plan->event_count; i++)
        if (recording->plan->events[i].counted)
            return true;
    return false;
}

static bool starts_at_exec(const struct recording *recording)
{
    return recording->awaits_exec && !recording->options->start_paused &&
           !recording->options->resume_after_ns;
}

// 0, or the errno of a refusal.
static int open_counter(struct counters *counters, const struct recording *recording,
                        const struct plan_event *event, int tid, int cpu)
{
    struct counter counter = {event->id - 1, {-1, -1, -1, -1}};
    int failure = 0;
    for (unsigned i = 0; !failure && i < event->attr_count; i++) {
        if (cpu >= 0 && !cpus_contain(event->attrs[i].cpus, cpu))
            continue;
        struct perf_event_attr attr = event->attrs[i].attr;
        attr.sample_period = attr.sample_type = attr.precise_ip = 0;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        attr.inherit = cpu < 0;
        attr.disabled = !recording->resumed_ns || recording->paused;
        attr.enable_on_exec = starts_at_exec(recording);
        counter.fds[i] = event_open(&attr, tid, cpu, -1);
        failure = counter.fds[i] < 0 ? errno : 0;
    }
    g_array_append_val(counters->open, counter);
    return failure == ESRCH ? 0 : failure;
}

// A total that leaves some threads out would be wrong, so a refusal ends all counting, and the
// totals come from the samples.
static void open_all(struct counters *counters, struct recording *recording, uint32_t pid, int tid,
                     int cpu)
{
    for (unsigned i = 0; !counters->refused && i < recording->plan->event_count; i++) {
        const struct plan_event *event = &recording->plan->events[i];
        // A whole CPU also runs tasks outside our pid namespace, whose samples are dropped.
        if (!event->counted || (cpu >= 0 && event->sampled))
            continue;
        int failure = open_counter(counters, recording, event, tid, cpu);
        if (!failure)
            continue;
        counters->refused = true;
        g_array_set_size(counters->open, 0);
        AUTO_ERROR error =
            refusal_explain(cpu < 0 ? REQUEST_TASK_EVENT : REQUEST_CPU_EVENT, failure, pid);
        diagnoses_add(recording->diagnoses, error->code, SEVERITY_WARNING, error->fix,
                      "Totals of events are estimated from samples, not counted: %s.",
                      error->message);
    }
}

static struct error *start(void *state, struct recording *recording)
{
    struct counters *counters = state;
    counters->open = g_array_new(FALSE, FALSE, sizeof(struct counter));
    g_array_set_clear_func(counters->open, counter_clear);
    g_autoptr(GArray) cpus = recording->target.kind == TARGET_SYSTEM ? cpus_online() : NULL;
    for (unsigned i = 0; cpus && i < cpus->len; i++)
        open_all(counters, recording, 0, -1, g_array_index(cpus, int, i));
    return NULL;
}

// Threads are listed once, before any is opened, so that none is both inherited and opened.
static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    for (unsigned i = 0; i < tids->len; i++)
        open_all(state, recording, pid, g_array_index(tids, int, i), -1);
}

static void set_paused(void *state, struct recording *recording, bool paused)
{
    const struct counters *counters = state;
    if (!paused && starts_at_exec(recording))
        return;
    for (unsigned i = 0; i < counters->open->len; i++) {
        const struct counter *counter = &g_array_index(counters->open, struct counter, i);
        for (unsigned k = 0; k < EVENT_MAX_ATTRS; k++)
            if (counter->fds[k] >= 0)
                ioctl(counter->fds[k], paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
    }
}

// On a hybrid CPU each descriptor is enabled all the time, and runs on its own kind of core.
static void add_reading(const struct counter *counter, struct total *total)
{
    uint64_t enabled_ns = 0;
    for (unsigned i = 0; i < EVENT_MAX_ATTRS; i++) {
        struct total part = {0};
        if (counter->fds[i] < 0 || read(counter->fds[i], &part, sizeof part) != sizeof part)
            continue;
        total->value += part.value;
        total->running_ns += part.running_ns;
        enabled_ns = MAX(enabled_ns, part.enabled_ns);
    }
    total->enabled_ns += enabled_ns;
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    const struct counters *counters = state;
    struct total totals[PLAN_MAX_EVENTS] = {0};
    for (unsigned i = 0; i < counters->open->len; i++) {
        const struct counter *counter = &g_array_index(counters->open, struct counter, i);
        add_reading(counter, &totals[counter->event_index]);
    }
    uint32_t ids[PLAN_MAX_EVENTS];
    uint64_t values[PLAN_MAX_EVENTS], enabled_ns[PLAN_MAX_EVENTS], running_ns[PLAN_MAX_EVENTS];
    size_t count = 0;
    for (unsigned i = 0; i < recording->plan->event_count; i++) {
        if (!recording->plan->events[i].counted)
            continue;
        ids[count] = recording->plan->events[i].id;
        values[count] = totals[i].value;
        enabled_ns[count] = totals[i].enabled_ns;
        running_ns[count++] = totals[i].running_ns;
    }
    Result__Counters record = {
        PROTOBUF_C_MESSAGE_INIT(&result__counters__descriptor),
        .time_ns = pipeline_time(recording->pipeline, now_ns),
        .n_event_ids = count,
        .event_ids = ids,
        .n_values = count,
        .values = values,
        .n_enabled_ns = count,
        .enabled_ns = enabled_ns,
        .n_running_ns = count,
        .running_ns = running_ns,
    };
    result_writer_add(recording->writer, &record.base, RESULT_ONCE);
}

static void destroy(void *state)
{
    g_clear_pointer(&((struct counters *)state)->open, g_array_unref);
}

const struct collector_type counters_collector = {
    .state_size = sizeof(struct counters),
    .wanted = wanted,
    .start = start,
    .add_process = add_process,
    .set_paused = set_paused,
    .flush = flush,
    .destroy = destroy,
};
