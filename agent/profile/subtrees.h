// A selection's stacks in depth-first order, with running sums: see stack_order.h.
#pragma once

#include "profile/selection.h"
#include "profile/stack_order.h"

// A whole struct sum is large, so there is a running one only at every so many ranks.
#define RANKS_PER_MILESTONE 8

struct running_sum {
    uint64_t value;
    uint64_t samples;
};

struct subtrees {
    const struct stack_order *order;
    uint32_t *ranks;             // by position: how many selected stacks lie before it
    uint32_t *positions;         // by rank
    const struct sum **sums;     // by rank
    struct running_sum *running; // by rank: the sum of those before it
    struct sum *milestones;
    size_t count;
};

// Borrows `sums`.
struct subtrees *subtrees_create(struct profile *profile, const GArray *sums);
void subtrees_destroy(struct subtrees *subtrees); // accepts NULL

// The selection owns them.
const struct subtrees *selection_subtrees(struct selection *selection);

// The innermost level that `fold-inlined` leaves.
static inline uint32_t placed_innermost(const struct selection *selection,
                                        const struct placed_stack *placed)
{
    return selection->query->fold_inlined ? placed->depth - 1 : 0;
}

// Adds the selected stacks from one rank up to another.
static inline void subtrees_add(const struct subtrees *subtrees, uint32_t first, uint32_t end,
                                struct sum *sum)
{
    uint32_t low = (first + RANKS_PER_MILESTONE - 1) / RANKS_PER_MILESTONE;
    uint32_t high = end / RANKS_PER_MILESTONE;
    if (low < high) {
        sum_add(sum, &subtrees->milestones[high]);
        sum_subtract(sum, &subtrees->milestones[low]);
        for (uint32_t rank = high * RANKS_PER_MILESTONE; rank < end; rank++)
            sum_add(sum, subtrees->sums[rank]);
        end = low * RANKS_PER_MILESTONE;
    }
    for (uint32_t rank = first; rank < end; rank++)
        sum_add(sum, subtrees->sums[rank]);
}

// The first position from this one on that a selected stack passes through.
static inline uint32_t subtrees_next_used(const struct subtrees *subtrees, uint32_t position,
                                          uint32_t end)
{
    while (position < end &&
           subtrees->ranks[position] == subtrees->ranks[subtrees->order->ends[position]])
        position = subtrees->order->ends[position];
    return position;
}

// For a GHashTable whose keys are tally keys held as pointers.
unsigned tally_key_hash(const void *key);
