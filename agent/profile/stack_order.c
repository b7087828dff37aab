#include "profile/stack_order.h"

#include "profile/store.h"

void stack_order_destroy(struct stack_order *order)
{
    if (!order)
        return;
    g_free(order->positions);
    g_free(order->stacks);
    g_free(order->placed);
    g_free(order->ends);
    g_free(order->user_stacks);
    g_free(order);
}

// A parent's id is below its child's, so sizes flow up in one pass and positions down in another.
static struct stack_order *stack_order_create(const struct profile *profile)
{
    size_t count = profile->stacks.count;
    struct stack_order *order = g_new(struct stack_order, 1);
    *order = (struct stack_order){profile->symbols_generation,
                                  count,
                                  g_new(uint32_t, count),
                                  g_new(uint32_t, count),
                                  g_new(struct placed_stack, count),
                                  g_new(uint32_t, count)};
    // Holds the number of a stack's descendants, and once it is placed, where its next child goes.
    g_autofree uint32_t *next = g_new0(uint32_t, count);
    for (size_t stack = count - 1; stack > 0; stack--)
        next[profile->stacks.at[stack].parent] += next[stack] + 1;
    for (size_t stack = 0; stack < count; stack++) {
        uint32_t *sibling = &next[profile->stacks.at[stack].parent];
        uint32_t position = stack ? *sibling : 0;
        order->positions[stack] = position;
        order->stacks[position] = stack;
        const struct profile_location *location = profile_location_of(profile, stack);
        order->placed[position] = (struct placed_stack){
            profile->stacks.at[stack].location, location->depth,
            profile->lines.at[location->first_line + location->depth - 1].function,
            order->positions[profile->stacks.at[stack].parent]};
        *sibling = order->ends[position] = position + next[stack] + 1;
        next[stack] = position + 1;
    }
    return order;
}

struct stack_order *stack_order_of(struct profile *profile)
{
    struct stack_order **order = &profile->store->order;
    if (*order && ((*order)->symbols_generation != profile->symbols_generation ||
                   (*order)->count != profile->stacks.count))
        g_clear_pointer(order, stack_order_destroy);
    if (!*order)
        *order = stack_order_create(profile);
    return *order;
}

static uint32_t *find_user_stacks(const struct profile *profile)
{
    uint32_t *user_stacks = g_new0(uint32_t, profile->stacks.count);
    // By stack, the module that runs its last interpreted frame; 0 if it has none.
    g_autofree uint32_t *interpreters = g_new0(uint32_t, profile->stacks.count);
    for (size_t stack = PROFILE_STACK_UNKNOWN + 1; stack < profile->stacks.count; stack++) {
        uint32_t parent = profile->stacks.at[stack].parent;
        uint32_t module = profile_location_of(profile, stack)->module;
        uint32_t caller = profile_location_of(profile, parent)->module;
        enum code_kind kind = profile->modules.at[module].code_kind;
        bool enters =
            kind == KIND_INTERPRETED && profile->modules.at[caller].code_kind != KIND_INTERPRETED;
        interpreters[stack] = enters ? caller : interpreters[parent];
        bool is_system =
            kind == KIND_SYSTEM || kind == KIND_KERNEL || (module && module == interpreters[stack]);
        user_stacks[stack] = is_system ? user_stacks[parent] : stack;
    }
    return user_stacks;
}

uint32_t profile_user_stack(struct profile *profile, uint32_t stack)
{
    struct stack_order *order = stack_order_of(profile);
    if (!order->user_stacks)
        order->user_stacks = find_user_stacks(profile);
    return order->user_stacks[stack] ? order->user_stacks[stack] : stack;
}
