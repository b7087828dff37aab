// The stack tree in depth-first order, where all the stacks that begin with one stack lie in one
// run. A total over such a run is a difference of two prefix sums, at any depth and with no walk.
#pragma once

#include "profile/profile.h"

// What a walk needs of a stack's last location, copied so that it reads memory in order.
struct placed_stack {
    uint32_t location;
    uint32_t depth;    // of its inline chain
    uint32_t function; // the outermost in that
    uint32_t parent;   // a position
};

struct stack_order {
    uint64_t symbols_generation;
    size_t count;
    uint32_t *positions;         // by stack
    uint32_t *stacks;            // by position
    struct placed_stack *placed; // by position
    uint32_t *ends;              // by position: where its run ends
    uint32_t *user_stacks;       // by stack, or NULL until profile_user_stack() is used
};

#define STACK_ORDER_BYTES (4 * sizeof(uint32_t) + sizeof(struct placed_stack))

// The profile owns it, until its next update.
struct stack_order *stack_order_of(struct profile *profile);
void stack_order_destroy(struct stack_order *order); // accepts NULL

static inline uint32_t placed_function(const struct profile *profile,
                                       const struct placed_stack *placed, uint32_t level)
{
    if (level + 1 == placed->depth)
        return placed->function;
    return profile->lines.at[profile->locations.at[placed->location].first_line + level].function;
}
