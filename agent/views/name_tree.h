// A call tree keyed by text. It merges what differs only in addresses, and stacks from different
// results. Node 0 is the root and has no name; a parent's number is below its child's.
#pragma once

#include <glib.h>

#include "base/pairs.h"

struct name_tree {
    struct pairs nodes; // the owner is the parent, and the value is the label
    GPtrArray *labels;  // of char *; label 0 is none
    GHashTable *label_of_text;
};

struct name_tree *name_tree_create(void);
void name_tree_destroy(struct name_tree *tree);
typedef struct name_tree name_tree_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_tree_guard, name_tree_destroy)
#define AUTO_NAME_TREE g_autoptr(name_tree_guard)

// Takes over the text. Labels count up from 1.
uint32_t name_tree_label(struct name_tree *tree, char *text);

static inline uint32_t name_tree_child(struct name_tree *tree, uint32_t parent, uint32_t label)
{
    return pairs_intern(&tree->nodes, parent, label);
}

// With the root.
static inline uint32_t name_tree_size(const struct name_tree *tree)
{
    return pairs_next_id(&tree->nodes);
}

static inline uint32_t name_tree_parent(const struct name_tree *tree, uint32_t node)
{
    return tree->nodes.items[node - 1].owner;
}

static inline uint32_t name_tree_label_of(const struct name_tree *tree, uint32_t node)
{
    return tree->nodes.items[node - 1].value;
}

// Every node, the root first, each before its children, with siblings in the order of their texts.
uint32_t *name_tree_order(const struct name_tree *tree);
