// Says what each frame's samples are worth: in CPU time, for an event that measures it, and in
// events, where a counter had to be shared. Also writes the totals of the sampled events.
#include "base/clock.h"
#include "host/platform.h"
#include "record/collector.h"

// No core runs faster than 10 GHz or, for long, slower than 100 MHz.
#define LEAST_NS_PER_CYCLE 0.1
#define MOST_NS_PER_CYCLE 10.0
#define USUAL_FREQUENCY_HZ 2.5e9

struct event_scale {
    struct event_totals totals; // at the last frame
    uint64_t periods;
    double attributed_ns;
    double ns_per_cycle;
};

struct cpu_scale {
    struct event_scale events[PLAN_MAX_EVENTS];
};

// Cycles come at no fixed rate, so the CPU time that the kernel measured is shared out among them.
// Whatever one frame gets wrong, the next makes up for.
static double measure_cycle(struct event_scale *scale, const struct recording *recording,
                            double cycles)
{
    const struct cpu_time *time = &recording->cpu_time;
    double measured_ns =
        (double)(time->user_ns + (recording->plan->kernel_hidden ? 0 : time->system_ns));
    double ns_per_cycle = cycles > 0 ? (measured_ns - scale->attributed_ns) / cycles : 0;
    uint64_t nominal_hz = platform_get()->frequency_hz;
    if (ns_per_cycle >= LEAST_NS_PER_CYCLE)
        scale->ns_per_cycle = MIN(ns_per_cycle, MOST_NS_PER_CYCLE);
    else if (scale->ns_per_cycle == 0)
        scale->ns_per_cycle =
            (double)NS_PER_S / (nominal_hz ? (double)nominal_hz : USUAL_FREQUENCY_HZ);
    scale->attributed_ns += cycles * scale->ns_per_cycle;
    return scale->ns_per_cycle;
}

static void scale_event(struct event_scale *scale, struct recording *recording,
                        const struct plan_event *event)
{
    uint64_t periods = recording->tallies[event->id - 1].periods;
    double factor = 1;
    if (event->hardware) {
        struct event_totals totals = capture_event_totals(recording->capture, event->id);
        if (totals.running_ns > scale->totals.running_ns &&
            totals.enabled_ns > scale->totals.enabled_ns)
            factor = MAX(1, (double)(totals.enabled_ns - scale->totals.enabled_ns) /
                                (double)(totals.running_ns - scale->totals.running_ns));
        scale->totals = totals;
    }
    double ns_per_count = event->measures_time;
    if (event->measures_time && event->hardware)
        ns_per_count = measure_cycle(scale, recording, (double)(periods - scale->periods) * factor);
    scale->periods = periods;
    result_writer_scale(recording->writer, event->id, ns_per_count, factor);
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    uint32_t ids[PLAN_MAX_EVENTS];
    uint64_t values[PLAN_MAX_EVENTS], enabled_ns[PLAN_MAX_EVENTS], running_ns[PLAN_MAX_EVENTS];
    size_t count = 0;
    for (unsigned i = 0; i < recording->plan->event_count; i++) {
        const struct plan_event *event = &recording->plan->events[i];
        struct event_scale *scale = &((struct cpu_scale *)state)->events[i];
        if (event->sampled)
            scale_event(scale, recording, event);
        if (event->counted || !event->hardware)
            continue;
        ids[count] = event->id;
        values[count] = scale->periods;
        enabled_ns[count] = scale->totals.enabled_ns;
        running_ns[count++] = scale->totals.running_ns;
    }
    Result__Counters counters = RESULT__COUNTERS__INIT;
    counters.time_ns = pipeline_time(recording->pipeline, now_ns);
    counters.n_event_ids = counters.n_values = counters.n_enabled_ns = counters.n_running_ns =
        count;
    counters.event_ids = ids;
    counters.values = values;
    counters.enabled_ns = enabled_ns;
    counters.running_ns = running_ns;
    if (count > 0)
        result_writer_add(recording->writer, &counters.base, RESULT_ONCE);
}

// The writer may end a frame by itself, before the first flush.
static struct error *start(void *state, struct recording *recording)
{
    for (unsigned i = 0; i < recording->plan->event_count; i++)
        if (recording->plan->events[i].sampled)
            scale_event(&((struct cpu_scale *)state)->events[i], recording,
                        &recording->plan->events[i]);
    return NULL;
}

const struct collector_type cpu_scale_collector = {
    .state_size = sizeof(struct cpu_scale),
    .start = start,
    .flush = flush,
};
