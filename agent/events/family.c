// The formulas are the vendors', as Linux carries them in tools/perf/pmu-events.
#include "events/family.h"

#include <glib.h>
#include <math.h>

enum { GROUP_CPI = 1, GROUP_BRANCHES, GROUP_CACHE, GROUP_TOPDOWN, GROUP_LOADS };

#define TOPDOWN(part, name, code, pace, description)                        \
    {                                                                       \
        TOPDOWN_ROLE "-" part, name, code, pace, GROUP_TOPDOWN, description \
    }

static const struct role_event generic_roles[] = {
    {"cycles", "cycles", .group = GROUP_CPI},
    {"instructions", "instructions", .group = GROUP_CPI},
    {"branches", "branches", .group = GROUP_BRANCHES},
    {"branch-misses", "branch-misses", .group = GROUP_BRANCHES},
    {"cache-references", "cache-references", .group = GROUP_CACHE},
    {"cache-misses", "cache-misses", .group = GROUP_CACHE},
    {"l1-misses", "L1-dcache-load-misses"},
    {"tlb-misses", "dTLB-load-misses"},
    {"page-faults", "page-faults"},
    {"major-faults", "major-faults"},
    {"context-switches", "context-switches"},
    {"cpu-migrations", "cpu-migrations"},
    // From Sapphire Rapids on, loads are sampled only in a group that this event leads.
    {"loads-leader", "mem-loads-aux", .group = GROUP_LOADS},
    {"loads", "mem-loads", .group = GROUP_LOADS},
    {0},
};

#define INTEL_UNDELIVERED                                            \
    TOPDOWN("frontend", "IDQ_UOPS_NOT_DELIVERED.CORE", 0x019c, 2000, \
            "Issue slots that the front end left empty")
#define INTEL_FOUR_WIDE(recovery_code)                                                          \
    INTEL_UNDELIVERED, TOPDOWN("issued", "UOPS_ISSUED.ANY", 0x010e, 2000, "Operations issued"), \
        TOPDOWN("retired", "UOPS_RETIRED.RETIRE_SLOTS", 0x02c2, 2000, "Slots that retired"),    \
        TOPDOWN("recovery", "INT_MISC.RECOVERY_CYCLES", recovery_code, 200,                     \
                "Cycles spent recovering from a flush")
#define INTEL_SLOTS(dropped_code)                                                     \
    TOPDOWN("slots", "TOPDOWN.SLOTS_P", 0x01a4, 5000, "This thread's issue slots"),   \
        INTEL_UNDELIVERED,                                                            \
        TOPDOWN("backend", "TOPDOWN.BACKEND_BOUND_SLOTS", 0x02a4, 3000,               \
                "Issue slots that the back end could not take"),                      \
        TOPDOWN("retired", "UOPS_RETIRED.SLOTS", 0x02c2, 2000, "Slots that retired"), \
        TOPDOWN("dropped", "INT_MISC.UOP_DROPPING", dropped_code, 200,                \
                "Slots whose operations were dropped after the front end delivered them")

static const struct role_event haswell_topdown[] = {INTEL_FOUR_WIDE(0x0100030d), {0}};
static const struct role_event skylake_topdown[] = {INTEL_FOUR_WIDE(0x010d), {0}};
static const struct role_event icelake_topdown[] = {
    INTEL_SLOTS(0x100d),
    TOPDOWN("flushes", "INT_MISC.CLEARS_COUNT", 0x0104010d, 10, "Flushes of the pipeline"),
    {0},
};
static const struct role_event sapphire_topdown[] = {INTEL_SLOTS(0x10ad), {0}};

static const struct role_event zen4_topdown[] = {
    TOPDOWN("frontend", "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0, 3000,
            "Dispatch slots that the front end left empty"),
    TOPDOWN("backend", "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, 3000,
            "Dispatch slots that the back end could not take"),
    TOPDOWN("issued", "de_src_op_disp.all", 0x07aa, 2000, "Operations dispatched"),
    TOPDOWN("retired", "ex_ret_ops", 0x00c1, 2000, "Operations retired"),
    {0},
};

static const struct role_event neoverse_topdown[] = {
    TOPDOWN("frontend", "stall_slot_frontend", 0x3e, 3000, "Slots that the front end left empty"),
    TOPDOWN("backend", "stall_slot_backend", 0x3d, 3000, "Slots that the back end could not take"),
    TOPDOWN("stalled", "stall_slot", 0x3f, 4000, "Slots in which nothing was issued"),
    TOPDOWN("issued", "op_spec", 0x3b, 2000, "Operations executed, if only speculatively"),
    TOPDOWN("retired", "op_retired", 0x3a, 2000, "Operations retired"),
    TOPDOWN("flushes", "br_mis_pred", 0x10, 10, "Branches that were mispredicted"),
    {0},
};

static const struct role_event haswell_memory[] = {
    {"l2-hits", "MEM_LOAD_UOPS_RETIRED.L2_HIT", 0x02d1, 20, 0, "Loads served by level 2"},
    {"l2-misses", "MEM_LOAD_UOPS_RETIRED.L2_MISS", 0x10d1, 10, 0, "Loads that missed level 2"},
    {0},
};
static const struct role_event skylake_memory[] = {
    {"l2-hits", "MEM_LOAD_RETIRED.L2_HIT", 0x02d1, 20, 0, "Loads served by level 2"},
    {"l2-misses", "MEM_LOAD_RETIRED.L2_MISS", 0x10d1, 10, 0, "Loads that missed level 2"},
    {0},
};
static const struct role_event zen_memory[] = {
    {"l2-hits", "l2_cache_req_stat.dc_hit_in_l2", 0xf064, 20, 0, "Data requests served by level 2"},
    {"l2-misses", "l2_cache_req_stat.ls_rd_blk_c", 0x0864, 10, 0,
     "Data requests that missed level 2"},
    {"loads", "ibs_op//"},
    {0},
};
static const struct role_event neoverse_memory[] = {
    {"l2-hits", "l2d_cache", 0x16, 20, 0, "Accesses to level 2, whether they hit or miss"},
    {"l2-misses", "l2d_cache_refill", 0x17, 10, 0, "Accesses that missed level 2"},
    {0},
};

#define COUNT(part) counts->count(counts->context, TOPDOWN_ROLE "-" part)
#define CYCLES counts->count(counts->context, "cycles")

static struct topdown intel_by_cycles(const struct family *family, const struct role_counts *counts)
{
    double slots = family->slots_per_cycle * CYCLES;
    double wasted =
        COUNT("issued") - COUNT("retired") + family->slots_per_cycle * COUNT("recovery");
    struct topdown shares = {COUNT("retired") / slots, wasted / slots, COUNT("frontend") / slots};
    shares.backend_bound = 1 - shares.retiring - shares.bad_speculation - shares.frontend_bound;
    return shares;
}

// From general counters, since the CPU's own top-down register cannot be sampled.
static struct topdown intel_by_slots(const struct family *family, const struct role_counts *counts)
{
    double slots = COUNT("slots");
    double flushed = family->backend_flush_cycles ? family->slots_per_cycle * COUNT("flushes") : 0;
    struct topdown shares = {
        .retiring = COUNT("retired") / slots,
        .frontend_bound = (COUNT("frontend") - COUNT("dropped")) / slots,
        .backend_bound = (COUNT("backend") + flushed) / slots,
    };
    shares.bad_speculation = 1 - shares.retiring - shares.frontend_bound - shares.backend_bound;
    return shares;
}

// What these leave of the whole went to the core's other thread.
static struct topdown amd(const struct family *family, const struct role_counts *counts)
{
    double slots = family->slots_per_cycle * CYCLES;
    return (struct topdown){COUNT("retired") / slots, (COUNT("issued") - COUNT("retired")) / slots,
                            COUNT("frontend") / slots, COUNT("backend") / slots};
}

static struct topdown arm(const struct family *family, const struct role_counts *counts)
{
    double slots = family->slots_per_cycle * CYCLES;
    double miscounted = family->extra_stalls_per_cycle * CYCLES;
    double issuing = 1 - (COUNT("stalled") - miscounted) / slots;
    double kept = COUNT("retired") / COUNT("issued");
    double frontend_flush = family->frontend_flush_cycles * COUNT("flushes") / CYCLES;
    double backend_flush = family->backend_flush_cycles * COUNT("flushes") / CYCLES;
    return (struct topdown){kept * issuing, (1 - kept) * issuing + frontend_flush + backend_flush,
                            (COUNT("frontend") - miscounted) / slots - frontend_flush,
                            COUNT("backend") / slots - backend_flush};
}

const struct family families[] = {
    {"intel-sandybridge", haswell_topdown, NULL, intel_by_cycles, 4},
    {"intel-haswell", haswell_topdown, haswell_memory, intel_by_cycles, 4},
    {"intel-skylake", skylake_topdown, skylake_memory, intel_by_cycles, 4},
    {"intel-icelake", icelake_topdown, skylake_memory, intel_by_slots, 5, 0, 1},
    {"intel-sapphirerapids", sapphire_topdown, skylake_memory, intel_by_slots, 6},
    {"intel-alderlake", sapphire_topdown, skylake_memory, intel_by_slots, 6},
    {"amd-zen", NULL, zen_memory},
    {"amd-zen4", zen4_topdown, zen_memory, amd, 6},
    {"amd-zen5", zen4_topdown, zen_memory, amd, 8},
    {"arm-neoverse-n1", NULL, neoverse_memory},
    {"arm-neoverse-v1", neoverse_topdown, neoverse_memory, arm, 8, 4, 0},
    {"arm-neoverse-n2-early", neoverse_topdown, neoverse_memory, arm, 5, 1, 3, 1},
    {"arm-neoverse-n2", neoverse_topdown, neoverse_memory, arm, 5, 1, 3},
    {"arm-neoverse-v2", neoverse_topdown, neoverse_memory, arm, 8, 1, 3},
    {"generic"},
};

const struct family *family_find(const char *name)
{
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(families) && g_strcmp0(families[i].name, name) != 0)
        i++;
    return &families[i];
}

const struct role_event *family_event_at(const struct family *family, unsigned index)
{
    const struct role_event *tables[] = {family->topdown_events, family->memory_events,
                                         generic_roles};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const struct role_event *event = tables[i]; event && event->role; event++)
            if (index-- == 0)
                return event;
    return NULL;
}

const struct role_event *family_event_for(const struct family *family, const char *role)
{
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(family, i)); i++)
        if (g_str_equal(event->role, role))
            break;
    return event;
}

const struct role_event *family_equivalent(const struct family *family, const char *foreign_name)
{
    static const char *const likenesses[][2] = {
        {"TLB|STLB", "tlb-misses"},
        {"L2.*(MISS|REFILL)|LS_RD_BLK_C$", "l2-misses"},
        {"L2", "l2-hits"},
        {"L1.*(MISS|REFILL|REPLACE)|DATA_CACHE_(MISS|REFILL)", "l1-misses"},
        {"(L2|L3|LL|LONGEST_LAT).*(MISS|REFILL)", "cache-misses"},
        {"L2|L3|LL_|LLC|LONGEST_LAT", "cache-references"},
        {"BR.*MIS", "branch-misses"},
        {"BR_|BRANCH", "branches"},
        {"INST.*RETIRED|RETIRED.*INST", "instructions"},
        {"UNHALTED|NOT_IN_HALT|CPU_CYCLES", "cycles"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(likenesses); i++) {
        const struct role_event *event = family_event_for(family, likenesses[i][1]);
        if (event && g_regex_match_simple(likenesses[i][0], foreign_name, G_REGEX_CASELESS, 0))
            return event;
    }
    return NULL;
}
