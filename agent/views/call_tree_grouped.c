// Trees whose top level is not functions: each group is a selection of its own, with its own tree.
#include "views/call_tree.h"
#include "views/hotspot_table.h"

// Opening a group takes a pass over the stack tree. Past either budget they are left closed.
#define MOST_OPENED 64
#define MOST_NODES 50000
// Under a page of groups, so that the first does not push the others out of sight.
#define FUNCTIONS_PER_GROUP 10

static struct tree_node node_of(const struct tally_row *group, const struct tree_request *request)
{
    // Towards callees, all of a group's time is in the nodes below it.
    bool has_self = request->direction == TOWARDS_CALLERS;
    return (struct tree_node){.function = group->key,
                              .group = group,
                              .more = true,
                              .total = group->self,
                              .self = has_self ? group->self.value : 0,
                              .self_samples = has_self ? group->self.samples : 0};
}

static void append_deeper(GArray *nodes, const GArray *more)
{
    for (unsigned i = 0; i < more->len; i++) {
        struct tree_node node = g_array_index(more, struct tree_node, i);
        node.depth++;
        g_array_append_val(nodes, node);
    }
}

static struct call_tree *tree_at_path(struct selection *selection, enum group_by group_by,
                                      const struct tree_request *request)
{
    uint32_t key = g_array_index(request->path, uint32_t, 0);
    g_autoptr(GArray) rest = g_array_remove_index(g_array_copy((GArray *)request->path), 0);
    struct tree_request inner = *request;
    inner.path = rest;
    AUTO_SELECTION part = groups_select(selection, group_by, key);
    struct call_tree *tree = call_tree_create(part, &inner);
    tree->groups = groups_create(part, group_by);
    const struct tally_row *group = groups_find(tree->groups, key);
    g_autoptr(GArray) below = tree->ancestors;
    tree->ancestors = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    struct tree_node top = node_of(group, request);
    if (group->self.samples)
        g_array_append_val(tree->ancestors, top);
    append_deeper(tree->ancestors, below);
    return tree;
}

static GArray *rank_groups(struct selection *selection, enum group_by group_by,
                           const struct groups *groups, const struct tree_request *request)
{
    const struct hotspot_table table = {selection, group_by};
    double least =
        request->prunes_top ? request->min_share * (double)selection_total(selection)->value : 0;
    bool by_name = request->order == ORDER_BY_NAME || request->order == ORDER_BY_MODULE;
    GArray *order = g_array_new(FALSE, FALSE, sizeof(struct ranked));
    for (unsigned i = 0; i < groups->rows->len; i++) {
        const struct tally_row *group = &g_array_index(groups->rows, struct tally_row, i);
        uint64_t number =
            request->order == ORDER_BY_CLASS ? group->self.class_ns[request->order_class] : 0;
        struct ranked rank = {by_name ? hotspot_name(&table, group) : NULL, (double)number,
                              group->self.value, i};
        if (group->self.samples && (double)group->self.value >= least)
            g_array_append_val(order, rank);
    }
    reply_rank((struct ranked *)order->data, order->len, request->reverse);
    return order;
}

// Opens the last of the nodes. What it prunes is a share of the whole, as in any tree.
static void open_group(struct selection *selection, enum group_by group_by,
                       const struct tree_request *request, GArray *nodes)
{
    struct tree_node *top = &g_array_index(nodes, struct tree_node, nodes->len - 1);
    struct tree_request inner = *request;
    inner.depth -= request->depth > 0;
    inner.min_share *= (double)selection_total(selection)->value / (double)MAX(top->total.value, 1);
    inner.prunes_top = true;
    inner.offset = 0;
    inner.limit = request->limit ? FUNCTIONS_PER_GROUP : 0;
    AUTO_SELECTION part = groups_select(selection, group_by, top->function);
    AUTO_CALL_TREE tree = call_tree_create(part, &inner);
    top->more = tree->top_pruned || (inner.limit && tree->top_count > inner.limit);
    append_deeper(nodes, tree->nodes);
}

struct call_tree *call_tree_grouped(struct selection *selection, enum group_by group_by,
                                    const struct tree_request *request)
{
    if (request->path && request->path->len)
        return tree_at_path(selection, group_by, request);
    struct call_tree *tree = g_new0(struct call_tree, 1);
    tree->ancestors = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    tree->nodes = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    tree->groups = groups_create(selection, group_by);
    g_autoptr(GArray) order = rank_groups(selection, group_by, tree->groups, request);
    tree->top_count = order->len;
    size_t first = MIN(request->offset, order->len);
    size_t end = request->limit ? first + MIN(request->limit, order->len - first) : order->len;
    double least = request->min_share * (double)selection_total(selection)->value;
    for (size_t i = first, opened = 0; i < end; i++) {
        size_t row = g_array_index(order, struct ranked, i).index;
        struct tree_node top =
            node_of(&g_array_index(tree->groups->rows, struct tally_row, row), request);
        g_array_append_val(tree->nodes, top);
        if (request->depth == 1 || (double)top.total.value < least || opened == MOST_OPENED ||
            tree->nodes->len >= MOST_NODES)
            continue;
        open_group(selection, group_by, request, tree->nodes);
        opened++;
    }
    return tree;
}
