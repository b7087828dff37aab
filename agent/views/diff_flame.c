// Both sides' stacks in one tree, in the shape of the flame view. A node's id is its label.
#include "views/diff_sides.h"
#include "views/reply.h"

#define DEFAULT_MIN_SHARE 0.001
#define MOST_NODES 20000

struct node {
    struct amount amounts[SIDE_COUNT];
    uint64_t self; // after
    uint32_t depth;
    float share; // of the top node, on the side where that is larger
    bool shown, more;
};

static void add_stacks(struct diff_sides *sides, int side, GArray *nodes)
{
    struct selection *selection = sides->of[side].selection;
    const GArray *sums = selection_sums(selection, BY_STACK);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        selection_frames(selection, stack->key, frames);
        uint32_t id = 0;
        for (unsigned depth = 0; depth < frames->len; depth++) {
            unsigned at = selection->query->inverted ? frames->len - 1 - depth : depth;
            uint32_t function = g_array_index(frames, struct frame, at).function;
            id = name_tree_child(sides->tree, id, sides->of[side].labels[function]);
        }
        g_array_set_size(nodes, name_tree_size(sides->tree));
        struct node *node = &g_array_index(nodes, struct node, id);
        node->amounts[side].value += stack->sum.value;
        node->amounts[side].samples += stack->sum.samples;
        node->self += side == AFTER ? stack->sum.value : 0;
    }
}

static void sum_upwards(const struct name_tree *tree, struct node *nodes)
{
    for (uint32_t id = name_tree_size(tree) - 1; id > 0; id--)
        for (int side = 0; side < SIDE_COUNT; side++) {
            struct amount *parent = &nodes[name_tree_parent(tree, id)].amounts[side];
            parent->value += nodes[id].amounts[side].value;
            parent->samples += nodes[id].amounts[side].samples;
        }
}

static int largest_first(const void *a, const void *b, void *nodes)
{
    float left = ((struct node *)nodes)[*(const uint32_t *)a].share;
    float right = ((struct node *)nodes)[*(const uint32_t *)b].share;
    return (left < right) - (left > right);
}

// The nodes below `top` that are large and shallow enough, each after its parent.
static GArray *find_candidates(const struct name_tree *tree, struct node *nodes, uint32_t top,
                               const struct query *query)
{
    float min_share = query->min_share < 0 ? DEFAULT_MIN_SHARE : query->min_share;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = top + 1; id < name_tree_size(tree); id++) {
        uint32_t parent = name_tree_parent(tree, id);
        if (parent != top && nodes[parent].share == 0)
            continue;
        struct node *node = &nodes[id];
        node->depth = parent == top ? 0 : nodes[parent].depth + 1;
        for (int side = 0; side < SIDE_COUNT; side++) {
            double whole = (double)MAX(nodes[top].amounts[side].value, 1);
            node->share = MAX(node->share, (double)node->amounts[side].value / whole);
        }
        if (node->share > 0 && node->share >= min_share &&
            (!query->depth || node->depth < query->depth))
            g_array_append_val(candidates, id);
    }
    return candidates;
}

// Marks the nodes to show, and sums their samples.
static uint64_t choose_nodes(const struct name_tree *tree, struct node *nodes, uint32_t top,
                             const struct query *query)
{
    g_autoptr(GArray) candidates = find_candidates(tree, nodes, top, query);
    g_array_sort_with_data(candidates, largest_first, nodes); // stable, so parents stay ahead
    uint64_t samples = 0;
    for (size_t i = 0; i < MIN(candidates->len, MOST_NODES); i++) {
        struct node *node = &nodes[g_array_index(candidates, uint32_t, i)];
        node->shown = true;
        samples += diff_samples(node->amounts);
    }
    for (uint32_t id = top + 1; id < name_tree_size(tree); id++)
        nodes[name_tree_parent(tree, id)].more |= !nodes[id].shown;
    return samples;
}

static json_t *node_json(const struct diff_sides *sides, const struct node *node, uint32_t label,
                         uint64_t samples_compared)
{
    const struct selection *after = sides->of[AFTER].selection;
    json_t *row =
        json_pack("{s:I, s:I}", "id", (json_int_t)label, "depth", (json_int_t)node->depth);
    diff_set_function(row, sides, label);
    json_object_set_new(row, "self", json_value(after, node->self));
    json_object_set_new(row, "total", json_value(after, node->amounts[AFTER].value));
    json_object_set_new(row, "total_samples", json_integer(node->amounts[AFTER].samples));
    diff_set_figures(row, sides, node->amounts, samples_compared);
    json_object_set_new(row, "more", json_boolean(node->more));
    return row;
}

struct error *diff_flame(struct diff_sides *sides, json_t *reply)
{
    const struct query *query = sides->of[AFTER].selection->query;
    struct name_tree *tree = sides->tree;
    g_autoptr(GArray) table = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct node)), 1);
    add_stacks(sides, BEFORE, table);
    add_stacks(sides, AFTER, table);
    struct node *nodes = (struct node *)table->data;
    sum_upwards(tree, nodes);

    json_t *path = json_array(), *ancestors = json_array(), *rows = json_array();
    json_object_set_new(reply, "inverted", json_boolean(query->inverted));
    json_object_set_new(reply, "path", path);
    json_object_set_new(reply, "ancestors", ancestors);
    json_object_set_new(reply, "rows", rows);
    uint32_t top = 0;
    for (unsigned i = 0; query->path && i < query->path->len; i++) {
        uint32_t label = g_array_index(query->path, uint32_t, i);
        top = name_tree_child(tree, top, label);
        if (top >= table->len)
            return error_new(CODE_NOT_FOUND, "leave out the path, to start from the top",
                             "the graph has no node %u at depth %u", label, i);
        nodes[top].depth = i;
        json_array_append_new(path, json_integer(label));
        json_array_append_new(ancestors, node_json(sides, &nodes[top], label, 0));
    }

    uint64_t samples = choose_nodes(tree, nodes, top, query);
    g_autofree uint32_t *order = name_tree_order(tree);
    for (uint32_t i = 1; i < table->len; i++)
        if (nodes[order[i]].shown)
            json_array_append_new(rows, node_json(sides, &nodes[order[i]],
                                                  name_tree_label_of(tree, order[i]), samples));
    return NULL;
}
