// A selection's stacks in depth-first order, with running sums: see stack_order.h.
#pragma once

#include "profile/selection.h"
#include "profile/stack_order.h"

struct subtrees {
    const struct stack_order *order;
    uint32_t *ranks;     // by position: how many selected stacks lie before it
    uint32_t *positions; // by rank
    struct sum *running; // by rank: the sum of those before it
    size_t count;
};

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
    sum_add(sum, &subtrees->running[end]);
    sum_subtract(sum, &subtrees->running[first]);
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
