#include "profile/subtrees.h"

struct subtrees *subtrees_create(struct profile *profile, const GArray *sums)
{
    const struct stack_order *order = stack_order_of(profile);
    const struct keyed_sum *selected = (const struct keyed_sum *)sums->data;
    struct subtrees *subtrees = g_new(struct subtrees, 1);
    *subtrees =
        (struct subtrees){order, g_new0(uint32_t, order->count + 1), g_new(uint32_t, sums->len),
                          g_new(struct sum, sums->len + 1), sums->len};
    for (unsigned i = 0; i < sums->len; i++)
        subtrees->ranks[order->positions[selected[i].key]] = i + 1;
    subtrees->running[0] = (struct sum){0};
    uint32_t rank = 0;
    for (size_t position = 0; position <= order->count; position++) {
        uint32_t place = subtrees->ranks[position];
        subtrees->ranks[position] = rank;
        if (!place)
            continue;
        subtrees->positions[rank] = position;
        subtrees->running[rank + 1] = subtrees->running[rank];
        sum_add(&subtrees->running[++rank], &selected[place - 1].sum);
    }
    return subtrees;
}

void subtrees_destroy(struct subtrees *subtrees)
{
    if (!subtrees)
        return;
    g_free(subtrees->ranks);
    g_free(subtrees->positions);
    g_free(subtrees->running);
    g_free(subtrees);
}

struct stack_census selection_census(struct selection *selection)
{
    const GArray *sums = selection_sums(selection, BY_STACK);
    const struct stack_order *order = stack_order_of(selection->profile);
    struct stack_census census = {0};
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        if (stack_begins_with(order, stack->key, PROFILE_STACK_TRUNCATED))
            census.truncated += stack->sum.samples;
        else if (stack->key != PROFILE_STACK_UNKNOWN &&
                 !stack_begins_with(order, stack->key, PROFILE_STACK_NO_USER))
            census.whole += stack->sum.samples;
    }
    return census;
}
