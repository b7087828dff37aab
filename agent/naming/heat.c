#include "naming/heat.h"

#include "naming/state.h"

struct stack {
    uint32_t parent_id, location_id, samples;
};

struct heat {
    GArray *stacks; // by id
    uint64_t samples;
};

struct heat *heat_create(void)
{
    struct heat *heat = g_new0(struct heat, 1);
    heat->stacks = g_array_new(false, true, sizeof(struct stack));
    return heat;
}

void heat_destroy(struct heat *heat)
{
    g_array_unref(heat->stacks);
    g_free(heat);
}

void heat_add_stack(struct heat *heat, uint32_t stack_id, uint32_t parent_id, uint32_t location_id)
{
    if (stack_id >= heat->stacks->len)
        g_array_set_size(heat->stacks, stack_id + 1);
    struct stack *stack = &g_array_index(heat->stacks, struct stack, stack_id);
    stack->parent_id = parent_id < stack_id ? parent_id : 0;
    stack->location_id = location_id;
}

void heat_count(struct heat *heat, uint32_t stack_id, uint64_t samples)
{
    if (stack_id >= heat->stacks->len)
        return;
    struct stack *stack = &g_array_index(heat->stacks, struct stack, stack_id);
    stack->samples = MIN(stack->samples + samples, UINT32_MAX);
    heat->samples += samples;
}

uint64_t heat_samples(const struct heat *heat)
{
    return heat->samples;
}

void heat_spread(const struct heat *heat, GArray *locations)
{
    struct naming_location *at = (struct naming_location *)locations->data;
    for (unsigned id = 0; id < locations->len; id++)
        at[id].self = at[id].total = 0;
    g_autofree uint64_t *below = g_new0(uint64_t, heat->stacks->len);
    for (unsigned id = heat->stacks->len; id-- > 1;) {
        const struct stack *stack = &g_array_index(heat->stacks, struct stack, id);
        uint64_t total = below[id] + stack->samples;
        below[stack->parent_id] += total;
        if (stack->location_id < locations->len) {
            at[stack->location_id].self += stack->samples;
            at[stack->location_id].total += total;
        }
    }
}

uint64_t *heat_by_module(const GArray *locations, size_t module_count)
{
    uint64_t *self = g_new0(uint64_t, module_count + 1);
    const struct naming_location *at = (const struct naming_location *)locations->data;
    for (unsigned id = 0; id < locations->len; id++)
        self[at[id].module_id] += at[id].self;
    return self;
}
