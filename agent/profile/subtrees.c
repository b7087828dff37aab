#include "profile/subtrees.h"

struct subtrees *subtrees_create(struct profile *profile, const GArray *sums)
{
    const struct stack_order *order = stack_order_of(profile);
    const struct keyed_sum *selected = (const struct keyed_sum *)sums->data;
    struct subtrees *subtrees = g_new(struct subtrees, 1);
    *subtrees = (struct subtrees){
        .order = order,
        .ranks = g_new0(uint32_t, order->count + 1),
        .positions = g_new(uint32_t, sums->len),
        .sums = g_new(const struct sum *, sums->len),
        .running = g_new(struct running_sum, sums->len + 1),
        .milestones = g_new(struct sum, sums->len / RANKS_PER_MILESTONE + 1),
        .count = sums->len,
    };
    for (unsigned i = 0; i < sums->len; i++)
        subtrees->ranks[order->positions[selected[i].key]] = i + 1;
    uint32_t rank = 0;
    for (size_t position = 0; position <= order->count; position++) {
        uint32_t place = subtrees->ranks[position];
        subtrees->ranks[position] = rank;
        if (!place)
            continue;
        subtrees->positions[rank] = position;
        subtrees->sums[rank++] = &selected[place - 1].sum;
    }
    struct sum before = {0};
    for (rank = 0; rank <= sums->len; rank++) {
        subtrees->running[rank] = (struct running_sum){before.value, before.samples};
        if (rank % RANKS_PER_MILESTONE == 0)
            subtrees->milestones[rank / RANKS_PER_MILESTONE] = before;
        if (rank < sums->len)
            sum_add(&before, subtrees->sums[rank]);
    }
    return subtrees;
}

void subtrees_destroy(struct subtrees *subtrees)
{
    if (!subtrees)
        return;
    g_free(subtrees->ranks);
    g_free(subtrees->positions);
    g_free(subtrees->sums);
    g_free(subtrees->running);
    g_free(subtrees->milestones);
    g_free(subtrees);
}
