// The locations and stacks of a result, and the choice of which to write twice.
//
// A stack is written again once a few samples of later frames have passed through it. A hot path is
// therefore safe at once, while the long tail of a compiler's profile, where a second copy would
// cost as much as it could save, is written once.
#pragma once

#include "base/pairs.h"
#include "result/writer/names.h"

struct tree {
    struct pairs locations, stacks;
    // The ids from these on are in no frame yet.
    uint32_t first_new_location, first_new_stack;
    GArray *used; // the stack of each sample since the last frame
};

void tree_init(struct tree *tree, uint32_t first_location_id, uint32_t first_stack_id);
void tree_deinit(struct tree *tree);

static inline size_t tree_pending_rows(const struct tree *tree)
{
    return (size_t)(pairs_next_id(&tree->locations) - tree->first_new_location) +
           (pairs_next_id(&tree->stacks) - tree->first_new_stack) + tree->used->len;
}

// Adds what is new to `frame`, and the second copies to `next`.
void tree_pack(struct tree *tree, struct names *names, struct frame *frame, struct frame *next);
