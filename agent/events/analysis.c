#include "events/analysis.h"

static const char *const no_roles[] = {NULL};

static const char *const uarch_roles[] = {
    "instructions", "branches",    "branch-misses",    "cache-references", "cache-misses",
    "topdown",      "page-faults", "context-switches", "cpu-migrations",   NULL,
};

static const char *const memory_roles[] = {
    "page-faults",  "major-faults", "instructions", "l1-misses", "l2-misses",
    "cache-misses", "tlb-misses",   "loads-leader", "loads",     NULL,
};

const struct analysis analyses[] = {
    {"hotspots", "hs", "where CPU time goes", .roles = no_roles},
    {"threading", "tr", "where threads wait, and how well the CPUs are used", .records_waits = true,
     .roles = no_roles},
    {"uarch", "ue", "how well the code suits the CPU: CPI, misses and top-down",
     .roles = uarch_roles},
    {"memory", "ma", "cache and TLB misses, load latency, page faults and resident size",
     .roles = memory_roles},
    {0},
};

struct error *analysis_find(const char *name, const struct analysis **out)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (*out = analyses; (*out)->name; ++*out) {
        if (!name || g_ascii_strcasecmp(name, (*out)->name) == 0)
            return NULL;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*out)->name);
    }
    return error_with_fix(error_new(CODE_USAGE, NULL, "there is no analysis '%s'", name),
                          "give one of: %s", names->str);
}
