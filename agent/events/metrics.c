#include "events/metrics.h"

#include <glib.h>
#include <math.h>
#include <stddef.h>

#define TOPDOWN_PART(part) "uarch", offsetof(struct topdown, part)
#define PER_1000_INSTRUCTIONS(role) "per-1000-instructions", role, "instructions", 1000

// The bounds for top-down are those of Intel's method. The others are rules of thumb.
const struct derived_metric derived_metrics[] = {
    {"cpi", "Cycles per instruction", "ratio", "cycles", "instructions", 1, 1,
     "A core can retire four or more instructions a cycle; above 1, it mostly waits.", "uarch"},
    {"frequency", "Frequency", "hz", "cycles", CPU_SECONDS_ROLE, 1, 0,
     "The clock's speed while the target ran; below nominal, the CPU saved power or was too hot.",
     "uarch"},
    {"retiring", "Retiring", "share", NULL, NULL, 1, 0,
     "Pipeline slots that did useful work; to go faster, run fewer instructions or vectorise.",
     TOPDOWN_PART(retiring)},
    {"bad_speculation", "Bad speculation", "share", NULL, NULL, 1, 0.15,
     "Slots lost to work that was thrown away, mostly after mispredicted branches.",
     TOPDOWN_PART(bad_speculation)},
    {"frontend_bound", "Front-end bound", "share", NULL, NULL, 1, 0.15,
     "Slots lost waiting for instructions; large or scattered code gains from PGO and huge pages.",
     TOPDOWN_PART(frontend_bound)},
    {"backend_bound", "Back-end bound", "share", NULL, NULL, 1, 0.2,
     "Slots lost waiting for data or a busy unit; look for cache misses with --analysis memory.",
     TOPDOWN_PART(backend_bound)},
    {"branch_miss_rate", "Branch miss rate", "share", "branch-misses", "branches", 1, 0.05,
     "Each mispredicted branch costs some 15 cycles; sort the data or remove the branch.", "uarch"},
    {"cache_miss_rate", "Cache miss rate", "share", "cache-misses", "cache-references", 1, 0,
     "Accesses that missed the cache; it matters only if misses per instruction are high too.",
     "uarch"},
    {"l1_mpki", "L1 data misses", PER_1000_INSTRUCTIONS("l1-misses"), 50,
     "Loads that missed the nearest cache, at some 10 cycles each; keep hot data together.",
     "memory"},
    {"l2_mpki", "L2 misses", PER_1000_INSTRUCTIONS("l2-misses"), 10,
     "Accesses that missed level 2, at 40 cycles or more each; work in smaller blocks.", "memory"},
    {"cache_mpki", "Cache misses", PER_1000_INSTRUCTIONS("cache-misses"), 10,
     "Misses of the last level on Intel, L2 on AMD and L1 on Arm; walk memory in order.", "memory"},
    {"tlb_mpki", "Data TLB misses", PER_1000_INSTRUCTIONS("tlb-misses"), 5,
     "Loads whose page had to be looked up; huge pages cover more memory.", "memory"},
    {"page_fault_rate", "Page faults per CPU second", "per-second", "page-faults", CPU_SECONDS_ROLE,
     1, 100000,
     "Each first touch of a page costs about a microsecond; reuse memory or use huge pages.",
     "memory"},
    {0},
};

double metric_value(const struct derived_metric *metric, const struct family *family,
                    const struct role_counts *counts)
{
    double value = NAN;
    if (metric->numerator) {
        value = metric->factor * counts->count(counts->context, metric->numerator) /
                counts->count(counts->context, metric->denominator);
    } else if (family->topdown) {
        struct topdown shares = family->topdown(family, counts);
        value = G_STRUCT_MEMBER(double, &shares, metric->topdown_offset);
    }
    if (!isfinite(value))
        return NAN;
    // Events that took turns, or were sampled, need not add up exactly.
    return g_str_equal(metric->unit, "share") ? CLAMP(value, 0, 1) : value;
}

bool metric_is_poor(const struct derived_metric *metric, double value)
{
    return metric->poor_above > 0 && value > metric->poor_above;
}

const char *metric_missing_role(const struct derived_metric *metric, const struct family *family,
                                const struct role_counts *counts)
{
    const char *roles[] = {metric->numerator ?: "cycles", metric->denominator ?: "cycles"};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (isnan(counts->count(counts->context, roles[i])))
            return roles[i];
    for (const struct role_event *event = family->topdown_events;
         !metric->numerator && event && event->role; event++)
        if (isnan(counts->count(counts->context, event->role)))
            return event->role;
    return NULL;
}
