#include "record/collector.h"

extern const struct collector_type cpu_scale_collector, sleepers_collector, outcome_collector;
extern const struct collector_type census_collector;
extern const struct collector_type runtimes_collector;
extern const struct collector_type counters_collector;
extern const struct collector_type usage_collector;
extern const struct collector_type thread_times_collector;
extern const struct collector_type waits_collector;
extern const struct collector_type calls_collector;
extern const struct collector_type tasks_collector;

// Runtimes come after all that make stacks at the last flush, which ends their naming.
static const struct collector_type *const collector_types[] = {
    &cpu_scale_collector, &counters_collector, &usage_collector,   &thread_times_collector,
    &waits_collector,     &calls_collector,    &tasks_collector,   &sleepers_collector,
    &census_collector,    &runtimes_collector, &outcome_collector,
};

static void collector_free(void *item)
{
    struct collector *collector = item;
    if (collector->type->destroy)
        collector->type->destroy(collector->state);
    g_free(collector->state);
    g_free(collector);
}

GPtrArray *collectors_create(const struct recording *recording)
{
    GPtrArray *collectors = g_ptr_array_new_with_free_func(collector_free);
    for (size_t i = 0; i < G_N_ELEMENTS(collector_types); i++) {
        const struct collector_type *type = collector_types[i];
        if (type->wanted && !type->wanted(recording))
            continue;
        struct collector collector = {type, g_malloc0(type->state_size)};
        g_ptr_array_add(collectors, g_memdup2(&collector, sizeof(collector)));
    }
    return collectors;
}
