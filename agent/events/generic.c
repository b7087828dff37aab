#include "events/generic.h"

#include <glib.h>
#include <linux/perf_event.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

// A fault costs less than its sample, so only one in so many is taken.
#define FAULT_PERIOD 31

static const struct generic_event named[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), 1000, "CPU cycles while not halted"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), 1000, "Instructions retired"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), 200, "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), 10, "Branches that were mispredicted"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), 50,
     "Cache accesses: the last level on Intel, L2 on AMD, L1 on Arm"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), 10,
     "Cache misses: the last level on Intel, L2 on AMD, L1 on Arm"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), 1000, "Cycles at the nominal frequency"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), 50, "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), 500,
     "Cycles in which no instruction was ready to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), 500,
     "Cycles in which execution could take no instruction"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), 0, "Nanoseconds on a CPU, by a timer"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), 0, "Nanoseconds on a CPU, by the task's own clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), FAULT_PERIOD, "Page faults of any kind"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), FAULT_PERIOD,
     "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), 1, "Page faults that waited for the disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), 7, "Times a thread left the CPU", true},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), 1,
     "Times a thread moved to another CPU", true},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), 1,
     "Unaligned accesses that the kernel had to finish"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), 1,
     "Instructions that the kernel had to emulate"},
};

// Both in the order of the kernel's numbers. `operations` is how many of them the cache has.
static const struct {
    const char *name, *title;
    unsigned operations, pace;
} caches[] = {
    {"L1-dcache", "level 1 data cache", 3, 400}, {"L1-icache", "level 1 instruction cache", 1, 400},
    {"LLC", "last-level cache", 3, 40},          {"dTLB", "data TLB", 3, 200},
    {"iTLB", "instruction TLB", 1, 100},         {"branch", "branch predictor", 1, 200},
    {"node", "local memory node", 3, 20},
};
static const char *const operations[][2] = {
    {"load", "loads"}, {"store", "stores"}, {"prefetch", "prefetches"}};

static void add_cache_events(GArray *events, unsigned cache, unsigned operation)
{
    const char *name = caches[cache].name;
    const char *plural = operations[operation][1];
    uint64_t config = cache | operation << 8;
    struct generic_event pair[] = {
        {g_strdup_printf("%s-%s", name, plural), NULL, PERF_TYPE_HW_CACHE, config,
         caches[cache].pace, g_strdup_printf("All %s of the %s", plural, caches[cache].title)},
        {g_strdup_printf("%s-%s-misses", name, operations[operation][0]), NULL, PERF_TYPE_HW_CACHE,
         config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, MAX(5, caches[cache].pace / 10),
         g_strdup_printf("The %s that missed the %s", plural, caches[cache].title)},
    };
    g_array_append_vals(events, pair, G_N_ELEMENTS(pair));
}

const struct generic_event *generic_events(void)
{
    static GArray *all;
    if (g_once_init_enter(&all)) {
        GArray *events = g_array_new(TRUE, TRUE, sizeof(struct generic_event));
        g_array_append_vals(events, named, G_N_ELEMENTS(named));
        for (unsigned cache = 0; cache < G_N_ELEMENTS(caches); cache++)
            for (unsigned operation = 0; operation < caches[cache].operations; operation++)
                add_cache_events(events, cache, operation);
        g_once_init_leave(&all, events);
    }
    return (const struct generic_event *)all->data;
}

static char folded(char letter)
{
    return letter == '_' ? '-' : g_ascii_tolower(letter);
}

bool event_names_equal(const char *a, const char *b)
{
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return !*a && !*b;
}

const struct generic_event *generic_find(const char *name)
{
    for (const struct generic_event *event = generic_events(); event->name; event++)
        if (event_names_equal(name, event->name) ||
            (event->alias && event_names_equal(name, event->alias)))
            return event;
    return NULL;
}
