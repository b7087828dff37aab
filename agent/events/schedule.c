// How often each event is sampled, and how the events share the CPU's few counters.
#include "events/planner.h"

#include <inttypes.h>

#include "base/clock.h"

// The interrupt and the copy of a stack, generously.
#define VIRTUAL_SAMPLE_COST_NS (20 * NS_PER_US)
#define REAL_SAMPLE_COST_NS (6 * NS_PER_US)
#define LARGEST_SHARE_DIVISOR 4
#define MOST_COUNTERS 8
#define SLOWEST_CPU_HZ 1000000000

// Whether it occurs all the time, so that its period sets its rate.
static bool is_steady(const struct request *request)
{
    return request->is_clock || (request->event.hardware && request->pace >= 1000);
}

static uint64_t period_for(const struct planner *planner, const struct request *request,
                           uint64_t interval_ns)
{
    if (request->is_clock)
        return interval_ns;
    if (!request->event.hardware)
        return request->pace;
    uint64_t hz = MAX(planner->probe.machine->platform->frequency_hz, planner->cycles_hz);
    double cycles = seconds_from_ns(interval_ns) * (double)MAX(hz, SLOWEST_CPU_HZ);
    uint64_t period = (uint64_t)(cycles * request->pace / 1000);
    // Odd, to stay out of step with loops; but AMD's load sampler takes only multiples of 16.
    return request->samples_loads ? (period | 15) + 1 : period | 1;
}

struct limit {
    uint64_t interval_ns;
    char reason[96];
    const char *fix;
};

static struct limit shortest_interval(const struct planner *planner)
{
    const struct machine *machine = planner->probe.machine;
    unsigned timed = 0;
    for (unsigned i = 0; i < planner->count; i++)
        timed += planner->requests[i].event.sampled &&
                 (planner->requests[i].is_clock || planner->requests[i].event.hardware);
    uint64_t cost_ns =
        machine->platform->virtual_machine ? VIRTUAL_SAMPLE_COST_NS : REAL_SAMPLE_COST_NS;
    struct limit limit = {cost_ns * LARGEST_SHARE_DIVISOR * MIN(timed, MOST_COUNTERS),
                          "would take over a quarter of the target's time",
                          "for more samples, record for longer"};
    // A fifth is left spare: the kernel checks the rate tick by tick, and CPUs change speed.
    int64_t most_hz = MAX(1, machine_setting(machine, "perf_event_max_sample_rate", 100000));
    uint64_t kernel_ns = NS_PER_S * 5 / 4 / most_hz;
    if (timed && kernel_ns > limit.interval_ns) {
        limit.interval_ns = kernel_ns;
        limit.fix = "run: sudo sysctl kernel.perf_event_max_sample_rate=100000";
        g_snprintf(limit.reason, sizeof limit.reason,
                   "is too much for a perf_event_max_sample_rate of %" PRId64, most_hz);
    }
    return limit;
}

uint64_t planner_set_periods(struct planner *planner, uint64_t interval_ns)
{
    struct limit limit = shortest_interval(planner);
    if (interval_ns < limit.interval_ns) {
        diagnoses_add(planner->diagnoses, CODE_THROTTLED, SEVERITY_WARNING, limit.fix,
                      "sampling %.0f times a second %s, so the rate was lowered to %.0f",
                      1 / seconds_from_ns(interval_ns), limit.reason,
                      1 / seconds_from_ns(limit.interval_ns));
        interval_ns = limit.interval_ns;
    }
    for (unsigned i = 0; i < planner->count; i++) {
        const struct request *request = &planner->requests[i];
        struct plan_event *event = &planner->requests[i].event;
        uint64_t least = is_steady(request) ? period_for(planner, request, limit.interval_ns) : 1;
        if (event->sampled && event->period && event->period < least) {
            diagnoses_add(planner->diagnoses, CODE_THROTTLED, SEVERITY_WARNING, limit.fix,
                          "a period of %" PRIu64 " for %s %s, so it was raised to %" PRIu64,
                          event->period, event->name, limit.reason, least);
            event->period = least;
        }
        event->period =
            event->sampled ? event->period ?: period_for(planner, request, interval_ns) : 0;
        for (unsigned k = 0; k < event->attr_count; k++)
            event->attrs[k].attr.sample_period = event->period;
    }
    return interval_ns;
}

// The index of the kind of core whose counters it uses, or -1.
static int core_of(const struct machine *machine, const struct event_attr *event)
{
    uint32_t type = event->attr.type;
    bool generic =
        type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    for (unsigned i = 0; i < machine->core_count; i++)
        if (machine->cores[i].cpus == event->cpus && (generic || type == machine->cores[i].type))
            return (int)i;
    return -1;
}

// Whether the events of one group, or with 0 all events, can have counters at once.
static bool fit(const struct planner *planner, unsigned group, unsigned copies)
{
    const struct plan_event *events[PLAN_MAX_EVENTS];
    unsigned count = 0;
    for (unsigned i = 0; i < planner->count; i++) {
        const struct request *request = &planner->requests[i];
        if (core_of(planner->probe.machine, &request->event.attrs[0]) >= 0 &&
            (!group || request->group == group))
            events[count++] = &request->event;
    }
    return !count || probe_fit(&planner->probe, events, count, copies);
}

// Counting an event beside sampling it takes a second counter. Where there are too few, the totals
// come from the samples, and the events take turns in their groups.
void planner_share_counters(struct planner *planner)
{
    // One event that measures time needs no total: the kernel accounts CPU time anyway.
    if (planner->count == 1 && planner->requests[0].event.measures_time)
        return;
    bool roomy = fit(planner, 0, 2);
    bool take_turns = !roomy && !fit(planner, 0, 1);
    for (unsigned i = 0; i < planner->count; i++) {
        struct request *request = &planner->requests[i];
        struct plan_event *event = &request->event;
        bool of_loads = g_str_has_prefix(event->role, "loads") || request->samples_loads;
        event->counted =
            !event->sampled || (!request->is_clock && !of_loads && (roomy || !event->hardware));
        if (!event->sampled || !request->group ||
            !(of_loads || (take_turns && fit(planner, request->group, 1))))
            continue;
        for (unsigned k = 0; k < event->attr_count; k++) {
            int core = core_of(planner->probe.machine, &event->attrs[k]);
            event->attrs[k].group = core < 0 ? 0 : request->group * EVENT_MAX_ATTRS + core;
        }
    }
}
