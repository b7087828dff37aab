// Trees of functions over a selection. Only the nodes that a reply shows are ever made: a node
// holds cursors into the stack tree, and opening it moves each one frame on and groups them by
// function.
#pragma once

#include "profile/groups.h"

enum tree_direction { TOWARDS_CALLEES, TOWARDS_CALLERS };
enum tree_order { ORDER_BY_TOTAL, ORDER_BY_SELF, ORDER_BY_NAME, ORDER_BY_MODULE, ORDER_BY_CLASS };

struct tree_request {
    enum tree_direction direction;
    // The function to start from, at its outermost call in each stack; 0 for the stacks' ends.
    uint32_t subject;
    const GArray *path; // may be NULL
    uint64_t depth;     // 0 for all
    double min_share;   // of the node at `path`
    bool prunes_top;    // else the top level is only paged
    size_t offset;
    size_t limit; // 0 for all
    enum tree_order order;
    enum time_class order_class;
    bool reverse;
};

struct tree_node {
    uint32_t function;             // or a group's key
    const struct tally_row *group; // NULL for a function
    uint32_t depth;
    bool inlined;
    bool more; // it has children that were left out
    struct sum total;
    uint64_t self;
    uint64_t self_samples;
};

struct call_tree {
    GArray *ancestors; // of struct tree_node, along the path
    GArray *nodes;     // each before its children
    size_t top_count;  // before paging
    bool top_pruned;
    struct groups *groups; // may be NULL
};

struct call_tree *call_tree_create(struct selection *selection, const struct tree_request *request);

// A node for each module, file, line, thread, process or CPU that has time of its own, over the
// tree of that time. A path begins with a group's key.
struct call_tree *call_tree_grouped(struct selection *selection, enum group_by group_by,
                                    const struct tree_request *request);

void call_tree_destroy(struct call_tree *tree);
typedef struct call_tree call_tree_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call_tree_guard, call_tree_destroy)
#define AUTO_CALL_TREE g_autoptr(call_tree_guard)
