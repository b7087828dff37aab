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
