// Each event's total, and what is wrong with it.
#include "views/counters_parts.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "events/generic.h"

#define FEWEST_SAMPLES_IN_RATIO 20
#define WHOLE_TIME_SHARE 0.98
#define DOUBTFUL_SHARE 0.1
#define LEAST_SAMPLED_SHARE 0.8
#define SURE_PERIODS 100
#define PATIENCE_NS (2 * NS_PER_S)

bool counters_cover_all(const struct selection *selection)
{
    const struct query *query = selection->query;
    return !selection->from_ns && selection->to_ns >= selection->profile->elapsed_ns &&
           !query->pids && !query->tids && !query->cpus && !query->task && !query->module &&
           !query->function && !query->file && !query->search;
}

const struct family *counters_family(const struct profile *profile)
{
    return family_find(profile->recording->platform->cpu_family);
}

// Only our own recorder reads counters and the target's CPU time.
static bool was_recorded_here(const struct profile *profile)
{
    return g_strv_contains((const char *[]){"bpf", "perf", NULL}, profile->recording->capture);
}

uint32_t counters_event_for(const struct profile *profile, const char *role)
{
    bool has_roles = false;
    for (uint32_t id = 1; id < profile->events.count; id++) {
        if (g_str_equal(profile->events.at[id].role, role))
            return id;
        has_roles |= *profile->events.at[id].role != '\0';
    }
    // Imported events have only their names.
    for (uint32_t id = 1; !has_roles && id < profile->events.count; id++) {
        const struct generic_event *generic = generic_find(profile->events.at[id].name);
        const struct role_event *wanted = family_event_for(counters_family(profile), role);
        if (generic && wanted && g_str_equal(generic->name, wanted->name))
            return id;
    }
    return 0;
}

static double count_of_role(const void *context, const char *role)
{
    static const char *const divisors[] = {"cycles",           "instructions",          "branches",
                                           "cache-references", (TOPDOWN_ROLE "-slots"), NULL};
    const struct event_counts *counts = context;
    // An imported timer may have run on idle CPUs too.
    if (g_str_equal(role, CPU_SECONDS_ROLE))
        return was_recorded_here(counts->profile) ? counts->cpu_s : NAN;
    uint32_t id = counters_event_for(counts->profile, role);
    if (!id)
        return NAN;
    const struct weight *all = &counts->profile->events.at[id].samples->total;
    double least = FEWEST_SAMPLES_IN_RATIO * (double)all->events / (double)MAX(all->samples, 1);
    bool is_noise =
        counts->few_samples_matter && g_strv_contains(divisors, role) && counts->counts[id] < least;
    return is_noise ? NAN : counts->counts[id];
}

struct role_counts counters_by_role(const struct event_counts *counts)
{
    return (struct role_counts){count_of_role, counts};
}

struct reading {
    uint64_t value, enabled_ns, running_ns;
};

// The last reading of each event, by id.
static struct reading *last_readings(const struct profile *profile)
{
    struct reading *readings = g_new0(struct reading, profile->events.count);
    const GPtrArray *records = profile_records(profile, &result__counters__descriptor);
    for (unsigned i = 0; i < records->len; i++) {
        const Result__Counters *record = records->pdata[i];
        for (size_t k = 0; k < record->n_event_ids; k++)
            readings[record->event_ids[k]] =
                (struct reading){record->values[k], record->enabled_ns[k], record->running_ns[k]};
    }
    return readings;
}

static bool is_counted(const struct profile *profile, uint32_t id)
{
    for (size_t i = 0; i < profile->recording->n_events; i++)
        if (g_str_equal(profile->recording->events[i]->name, profile->events.at[id].name))
            return profile->recording->events[i]->counted;
    return false;
}

static struct event_total total_of(const struct profile *profile, uint32_t id,
                                   const struct reading *reading)
{
    const struct profile_event *event = &profile->events.at[id];
    struct event_total total = {
        .count = event->sampled ? (double)event->samples->total.events : NAN,
        .samples = event->samples->total.samples,
        .counted_share =
            reading->enabled_ns ? MIN(1, (double)reading->running_ns / reading->enabled_ns) : 1,
        .estimated = true,
    };
    if (!was_recorded_here(profile))
        total.counted_share = NAN;
    if (reading->running_ns && is_counted(profile, id)) {
        total.count = (double)reading->value / total.counted_share;
        total.estimated = false;
    } else if (reading->enabled_ns && !reading->running_ns) {
        total.starved = !total.samples;
        total.count = total.starved ? NAN : total.count;
        total.counted_share = !total.starved;
    }
    return total;
}

struct event_total *counters_totals(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree struct reading *readings = last_readings(profile);
    struct event_total *totals = g_new0(struct event_total, profile->events.count);
    for (uint32_t id = 1; id < profile->events.count; id++) {
        totals[id] = total_of(profile, id, &readings[id]);
        if (counters_cover_all(selection) || totals[id].starved)
            continue;
        AUTO_SELECTION part = selection_like(selection, METRIC_CPU, id);
        const struct sum *sum = selection_total(part);
        totals[id].count = profile->events.at[id].sampled ? (double)sum->events : NAN;
        totals[id].samples = sum->samples;
        totals[id].estimated = true;
    }
    return totals;
}

static void diagnose_unsampled(const struct profile_event *event, const struct event_total *total,
                               GPtrArray *diagnoses)
{
    // Each thread counts towards its own next sample, so a few periods in all prove nothing.
    if (!total->estimated && total->count > SURE_PERIODS * (double)event->period) {
        diagnoses_add(
            diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING,
            "see its total with --view counters; for samples, add cycles to -e, or use bare metal",
            "%s occurred %.0f times but has no samples: its counter counts, and never "
            "interrupts.",
            event->name, total->count);
        return;
    }
    g_autofree char *often = total->estimated ? g_strdup("too seldom, if at all,")
                                              : g_strdup_printf("only %.0f times", total->count);
    diagnosis_set_fix(diagnoses_add(diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING, NULL,
                                    "%s occurred %s and has no samples: one is taken in every "
                                    "%" PRIu64 ".",
                                    event->name, often, event->period),
                      "record it with a shorter period: add :period=%" PRIu64 " to its name",
                      (total->estimated ? event->period : (uint64_t)total->count) / SURE_PERIODS +
                          1);
}

static void diagnose_silence(const struct selection *selection, uint32_t id,
                             const struct event_total *total, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    const struct profile_event *event = &profile->events.at[id];
    if (total->starved) {
        diagnoses_add(diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING,
                      "free a counter with: sudo sysctl kernel.nmi_watchdog=0, end other "
                      "profilers, or record fewer events",
                      "%s was opened but never given a hardware counter, so nothing is known of "
                      "it: the NMI watchdog or another tool held them all.",
                      event->name);
        return;
    }
    // That an analysis found none of something is an answer, unless it is what was asked to see.
    bool from_analysis = *event->role && !g_str_equal(profile->recording->analysis, "hotspots");
    if (total->samples || !event->sampled || event->measures_time ||
        (from_analysis && id != selection->event))
        return;
    if (!was_recorded_here(profile)) {
        diagnoses_add(diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING,
                      "choose another with --event, or record it again with a shorter period",
                      "The imported file lists %s, but has no samples of it.", event->name);
        return;
    }
    double cpu_s = seconds_from_ns(profile->status.user_ns + profile->status.system_ns);
    if (total->count == 0 && (!total->estimated || event->period == 1)) {
        diagnoses_add(diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING,
                      event->hardware ? "run work that provokes it; if it must have occurred, the "
                                        "hypervisor may filter it: try bare metal"
                                      : "run work that provokes it, or choose another event: "
                                        "hotline events",
                      "%s was counted, but never occurred in the target's %.3f s of CPU time%s.",
                      event->name, cpu_s,
                      profile->recording->kernel_hidden ? " (in user mode only)" : "");
        return;
    }
    diagnose_unsampled(event, total, diagnoses);
}

static void diagnose_shortfall(const struct profile_event *event, const struct event_total *total,
                               GPtrArray *diagnoses)
{
    double sampled_share = (double)event->samples->total.events / total->count;
    if (total->samples && total->count > SURE_PERIODS * (double)event->period &&
        sampled_share < LEAST_SAMPLED_SHARE)
        diagnoses_add(diagnoses, CODE_SAMPLES_LOST, SEVERITY_INFO,
                      "compare functions by their shares; for short-lived threads, add a smaller "
                      ":period=N to the event's name",
                      "The samples of %s stand for only %.0f%% of the %.0f that were counted, so "
                      "each function's count is too low.",
                      event->name, 100 * sampled_share, total->count);
}

void counters_diagnose(struct selection *selection, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    bool has_run = profile->state >= PROFILE_FINISHED
                       ? profile->elapsed_ns > profile->paused_ns
                       : profile->elapsed_ns > profile->paused_ns + PATIENCE_NS;
    g_autofree struct reading *readings = last_readings(profile);
    const char *scarcest = NULL;
    double lowest_share = WHOLE_TIME_SHARE;
    unsigned shared = 0;
    for (uint32_t id = 1; has_run && id < profile->events.count; id++) {
        struct event_total total = total_of(profile, id, &readings[id]);
        diagnose_silence(selection, id, &total, diagnoses);
        diagnose_shortfall(&profile->events.at[id], &total, diagnoses);
        if (total.starved || !isless(total.counted_share, WHOLE_TIME_SHARE))
            continue;
        shared++;
        if (total.counted_share < lowest_share) {
            lowest_share = total.counted_share;
            scarcest = profile->events.at[id].name;
        }
    }
    if (shared)
        diagnoses_add(diagnoses, CODE_EVENT_MULTIPLEXED,
                      lowest_share < DOUBTFUL_SHARE ? SEVERITY_WARNING : SEVERITY_INFO,
                      "for exact figures, record fewer events at once with -e",
                      "%u of the events had a counter only part of the time (%s least, %.0f%%), "
                      "and their figures are scaled up to the whole.",
                      shared, scarcest, 100 * lowest_share);
}
