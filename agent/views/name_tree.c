#include "views/name_tree.h"

#include <string.h>

struct name_tree *name_tree_create(void)
{
    struct name_tree *tree = g_new(struct name_tree, 1);
    pairs_init(&tree->nodes, 1);
    tree->labels = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(tree->labels, g_strdup(""));
    tree->label_of_text = g_hash_table_new(g_str_hash, g_str_equal);
    return tree;
}

void name_tree_destroy(struct name_tree *tree)
{
    pairs_deinit(&tree->nodes);
    g_hash_table_unref(tree->label_of_text);
    g_ptr_array_unref(tree->labels);
    g_free(tree);
}

uint32_t name_tree_label(struct name_tree *tree, char *text)
{
    uint32_t label = GPOINTER_TO_UINT(g_hash_table_lookup(tree->label_of_text, text));
    if (label) {
        g_free(text);
        return label;
    }
    g_hash_table_insert(tree->label_of_text, text, GUINT_TO_POINTER(tree->labels->len));
    g_ptr_array_add(tree->labels, text);
    return tree->labels->len - 1;
}

static int by_parent_and_text(const void *a, const void *b, void *data)
{
    const struct name_tree *tree = data;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    if (name_tree_parent(tree, left) != name_tree_parent(tree, right))
        return name_tree_parent(tree, left) < name_tree_parent(tree, right) ? -1 : 1;
    return strcmp(tree->labels->pdata[name_tree_label_of(tree, left)],
                  tree->labels->pdata[name_tree_label_of(tree, right)]);
}

uint32_t *name_tree_order(const struct name_tree *tree)
{
    uint32_t size = name_tree_size(tree);
    g_autofree uint32_t *descendants = g_new0(uint32_t, size);
    g_autofree uint32_t *sorted = g_new(uint32_t, size);
    for (uint32_t node = size - 1; node > 0; node--) {
        descendants[name_tree_parent(tree, node)] += descendants[node] + 1;
        sorted[node - 1] = node;
    }
    qsort_r(sorted, size - 1, sizeof *sorted, by_parent_and_text, (void *)tree);

    // For each placed node, the place of the last node below it so far.
    g_autofree uint32_t *last_place = g_new0(uint32_t, size);
    uint32_t *order = g_new0(uint32_t, size);
    for (uint32_t i = 0; i + 1 < size; i++) {
        uint32_t node = sorted[i], *taken = &last_place[name_tree_parent(tree, node)];
        last_place[node] = *taken + 1;
        order[last_place[node]] = node;
        *taken += descendants[node] + 1;
    }
    return order;
}
