#include "naming/hottest.h"

#include "naming/heat.h"
#include "naming/state.h"

static int compare_to_function(const void *address, const void *item)
{
    const struct named_address *function = item;
    uint64_t sought = *(const uint64_t *)address;
    return sought < function->address ? -1 : sought - function->address >= function->size;
}

static void add_module(struct naming *naming, uint32_t module_id, uint64_t least_samples,
                       GArray *hot)
{
    const struct module_state *module = naming_module_at(naming, module_id);
    g_autoptr(GArray) functions = naming_find_functions(naming, module_id, "*");
    struct named_address *first = (struct named_address *)functions->data;
    g_autofree uint64_t *samples = g_new0(uint64_t, functions->len);
    for (unsigned i = 0; functions->len && i < module->location_ids->len; i++) {
        const struct naming_location *location =
            naming_location_at(naming, g_array_index(module->location_ids, uint32_t, i));
        const struct named_address *found =
            bsearch(&location->address, first, functions->len, sizeof(*first), compare_to_function);
        if (found)
            samples[found - first] += location->self;
    }
    for (unsigned i = 0; i < functions->len; i++) {
        if (samples[i] < least_samples)
            continue;
        struct hot_function function = {module_id, module->binary, first[i], samples[i]};
        first[i].name = NULL;
        g_array_append_val(hot, function);
    }
}

static void hot_function_clear(void *item)
{
    g_free(((struct hot_function *)item)->function.name);
}

static int hottest_first(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

GArray *naming_hottest_functions(struct naming *naming, double least_share)
{
    GArray *hot = g_array_new(FALSE, FALSE, sizeof(struct hot_function));
    g_array_set_clear_func(hot, hot_function_clear);
    heat_spread(naming->heat, naming->locations);
    g_autofree uint64_t *by_module = heat_by_module(naming->locations, naming->modules->len);
    uint64_t native_samples = 0;
    for (uint32_t id = 0; id < naming->modules->len; id++) {
        const struct module_state *module = naming_module_at(naming, id);
        by_module[id] = module && module->kind == RESULT__MODULE_KIND__NATIVE && module->binary
                            ? by_module[id]
                            : 0;
        native_samples += by_module[id];
    }
    uint64_t least_samples = MAX((uint64_t)(least_share * (double)native_samples), 1);
    for (uint32_t id = 0; id < naming->modules->len; id++)
        if (by_module[id] >= least_samples)
            add_module(naming, id, least_samples, hot);
    g_array_sort(hot, hottest_first);
    return hot;
}
