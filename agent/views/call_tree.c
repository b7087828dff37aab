#include "views/call_tree.h"

#include "profile/subtrees.h"
#include "views/reply.h"

// Past either budget, nodes are left closed and marked as having more.
#define MOST_NODES 50000
#define MOVES_ALLOWED 4000000
#define MOVES_PER_STACK 16

// One frame of one stack, standing for the selected stacks from rank `first` up to `end`.
struct cursor {
    uint32_t position;
    uint32_t level;
    uint32_t first;
    uint32_t end;
    uint32_t group;
    bool owns_first; // the first of them counts as self time
};

struct branch {
    struct tree_node node;
    struct cursor *cursors; // NULL once it is opened, or if it will not be
    size_t cursor_count;
    size_t first_child;
    size_t child_count;
};

struct builder {
    struct selection *selection;
    const struct profile *profile;
    const struct tree_request *request;
    const struct subtrees *subtrees;
    TABLE(struct branch) branches; // level by level
    // While one branch is opened:
    GArray *moved;
    TABLE(struct branch) groups;
    uint32_t *group_of; // by function, plus one
    size_t moves;
    uint64_t least_value;
};

static const struct placed_stack *placed_at(const struct builder *builder, uint32_t position)
{
    return &builder->subtrees->order->placed[position];
}

static uint32_t innermost_at(const struct builder *builder, uint32_t position)
{
    return placed_innermost(builder->selection, placed_at(builder, position));
}

static uint32_t function_at(const struct builder *builder, uint32_t position, uint32_t level)
{
    return placed_function(builder->profile, placed_at(builder, position), level);
}

static struct cursor cursor_down(const struct builder *builder, uint32_t position, uint32_t level)
{
    const struct subtrees *subtrees = builder->subtrees;
    uint32_t first = subtrees->ranks[position];
    return (struct cursor){position, level, first, subtrees->ranks[subtrees->order->ends[position]],
                           .owns_first = level == innermost_at(builder, position) &&
                                         subtrees->ranks[position + 1] > first};
}

static void arrive(struct builder *builder, struct cursor cursor)
{
    const struct placed_stack *placed = placed_at(builder, cursor.position);
    uint32_t function = function_at(builder, cursor.position, cursor.level);
    if (!builder->group_of[function]) {
        TABLE_APPEND(builder->groups, {.node = {.function = function, .inlined = true}});
        builder->group_of[function] = builder->groups.count;
    }
    cursor.group = builder->group_of[function] - 1;
    struct branch *group = &builder->groups.at[cursor.group];
    const struct running_sum *running = builder->subtrees->running;
    subtrees_add(builder->subtrees, cursor.first, cursor.end, &group->node.total);
    if (cursor.owns_first) {
        group->node.self += running[cursor.first + 1].value - running[cursor.first].value;
        group->node.self_samples +=
            running[cursor.first + 1].samples - running[cursor.first].samples;
    }
    bool inlined = cursor.level + 1 < placed->depth;
    group->node.inlined &= inlined;
    builder->moves++;
    bool goes_on = builder->request->direction == TOWARDS_CALLERS
                       ? inlined || placed->parent
                       : cursor.end - cursor.first > cursor.owns_first;
    if (goes_on) {
        group->node.more = true;
        group->cursor_count++;
        g_array_append_val(builder->moved, cursor);
    }
}

static void move(struct builder *builder, struct cursor cursor)
{
    const struct stack_order *order = builder->subtrees->order;
    if (builder->request->direction == TOWARDS_CALLERS) {
        if (++cursor.level == order->placed[cursor.position].depth) {
            cursor.position = order->placed[cursor.position].parent;
            cursor.level = innermost_at(builder, cursor.position);
        }
        if (cursor.position)
            arrive(builder, cursor);
        return;
    }
    if (cursor.level > innermost_at(builder, cursor.position)) {
        arrive(builder, cursor_down(builder, cursor.position, cursor.level - 1));
        return;
    }
    uint32_t end = order->ends[cursor.position];
    for (uint32_t child = cursor.position + 1;
         (child = subtrees_next_used(builder->subtrees, child, end)) < end;
         child = order->ends[child])
        arrive(builder, cursor_down(builder, child, order->placed[child].depth - 1));
}

static void group_children(struct builder *builder, struct branch *branch)
{
    g_array_set_size(builder->moved, 0);
    TABLE_RESIZE(builder->groups, 0);
    for (size_t i = 0; i < branch->cursor_count; i++)
        move(builder, branch->cursors[i]);
    g_clear_pointer(&branch->cursors, g_free);
    for (size_t i = 0; i < builder->groups.count; i++)
        builder->group_of[builder->groups.at[i].node.function] = 0;
}

// Only groups that are given room get their cursors.
static void give_room(struct branch *group)
{
    group->cursors = g_new(struct cursor, group->cursor_count);
    group->cursor_count = 0;
}

static void hand_out_cursors(struct builder *builder)
{
    for (unsigned i = 0; i < builder->moved->len; i++) {
        const struct cursor *cursor = &g_array_index(builder->moved, struct cursor, i);
        struct branch *group = &builder->groups.at[cursor->group];
        if (group->cursors)
            group->cursors[group->cursor_count++] = *cursor;
    }
}

static struct ranked rank_of(const struct builder *builder, size_t group)
{
    const struct tree_request *request = builder->request;
    const struct tree_node *node = &builder->groups.at[group].node;
    const struct profile_function *function = &builder->profile->functions.at[node->function];
    const char *const texts[] = {[ORDER_BY_NAME] = function->name,
                                 [ORDER_BY_MODULE] =
                                     builder->profile->modules.at[function->module].name,
                                 [ORDER_BY_CLASS] = NULL};
    const uint64_t numbers[] = {[ORDER_BY_SELF] = node->self,
                                [ORDER_BY_CLASS] = node->total.class_ns[request->order_class]};
    return (struct ranked){texts[request->order], (double)numbers[request->order],
                           node->total.value, group};
}

// Gives how many children passed the pruning.
static size_t open_branch(struct builder *builder, size_t index)
{
    const struct tree_request *request = builder->request;
    bool top = index == 0;
    uint32_t depth = top ? 0 : builder->branches.at[index].node.depth + 1;
    group_children(builder, &builder->branches.at[index]);
    g_autofree struct ranked *order = g_new(struct ranked, builder->groups.count);
    size_t count = 0;
    for (size_t i = 0; i < builder->groups.count; i++)
        if (builder->groups.at[i].node.total.value >= builder->least_value ||
            (top && !request->prunes_top))
            order[count++] = rank_of(builder, i);
    reply_rank(order, count, request->reverse);
    size_t first = top ? MIN(request->offset, count) : 0;
    size_t end = top && request->limit ? first + MIN(request->limit, count - first) : count;
    for (size_t i = first; i < end && depth + 1 != request->depth; i++)
        if (builder->groups.at[order[i].index].node.total.value >= builder->least_value)
            give_room(&builder->groups.at[order[i].index]);
    hand_out_cursors(builder);
    struct branch *parent = &builder->branches.at[index];
    parent->first_child = builder->branches.count;
    parent->child_count = end - first;
    parent->node.more = count < builder->groups.count;
    for (size_t i = first; i < end; i++) {
        builder->groups.at[order[i].index].node.depth = depth;
        TABLE_APPEND(builder->branches, builder->groups.at[order[i].index]);
    }
    return count;
}

// The level of the subject's outermost frame at this position, or the depth if it has none.
static uint32_t level_of_subject(const struct builder *builder, uint32_t position)
{
    uint32_t depth = placed_at(builder, position)->depth;
    for (uint32_t level = depth; level-- > innermost_at(builder, position);)
        if (function_at(builder, position, level) == builder->request->subject)
            return level;
    return depth;
}

static void start_at_call(const struct builder *builder, struct cursor call, GArray *cursors)
{
    if (builder->request->direction == TOWARDS_CALLEES) {
        g_array_append_val(cursors, call);
        return;
    }
    for (uint32_t rank = call.first; rank < call.end; rank++) {
        uint32_t leaf = builder->subtrees->positions[rank];
        uint32_t function = function_at(builder, leaf, innermost_at(builder, leaf));
        g_array_append_vals(cursors,
                            &(struct cursor){call.position, call.level, rank, rank + 1,
                                             .owns_first = function == builder->request->subject},
                            1);
    }
}

static struct branch root_of(const struct builder *builder)
{
    const struct subtrees *subtrees = builder->subtrees;
    const struct stack_order *order = subtrees->order;
    GArray *cursors = g_array_new(FALSE, FALSE, sizeof(struct cursor));
    if (builder->request->subject) {
        for (uint32_t at = 1;
             (at = subtrees_next_used(subtrees, at, order->count)) < order->count;) {
            uint32_t level = level_of_subject(builder, at);
            bool found = level < order->placed[at].depth;
            if (found)
                start_at_call(builder, cursor_down(builder, at, level), cursors);
            at = found ? order->ends[at] : at + 1;
        }
    } else if (builder->request->direction == TOWARDS_CALLEES) {
        g_array_append_vals(cursors, &(struct cursor){.end = subtrees->count}, 1);
    } else {
        // One level short of each leaf, which wraps round for level 0.
        for (uint32_t rank = 0; rank < subtrees->count; rank++)
            g_array_append_vals(
                cursors,
                &(struct cursor){subtrees->positions[rank],
                                 innermost_at(builder, subtrees->positions[rank]) - 1, rank,
                                 rank + 1, .owns_first = true},
                1);
    }
    struct branch root = {.cursor_count = cursors->len};
    root.cursors = (struct cursor *)g_array_free(cursors, FALSE);
    for (size_t i = 0; i < root.cursor_count; i++)
        root.node.total.value += subtrees->running[root.cursors[i].end].value -
                                 subtrees->running[root.cursors[i].first].value;
    return root;
}

// A path that leaves the tree ends at a branch with nothing in it.
static struct branch follow_path(struct builder *builder, GArray *ancestors)
{
    const GArray *path = builder->request->path;
    struct branch branch = root_of(builder);
    for (unsigned step = 0; path && step < path->len; step++) {
        group_children(builder, &branch);
        size_t group = 0;
        while (group < builder->groups.count &&
               builder->groups.at[group].node.function != g_array_index(path, uint32_t, step))
            group++;
        if (group == builder->groups.count)
            return (struct branch){0};
        give_room(&builder->groups.at[group]);
        hand_out_cursors(builder);
        branch = builder->groups.at[group];
        branch.node.depth = step;
        g_array_append_val(ancestors, branch.node);
    }
    return branch;
}

static void list_depth_first(const struct builder *builder, GArray *nodes)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, TRUE, sizeof(size_t));
    g_array_set_size(pending, 1);
    while (pending->len) {
        size_t index = g_array_index(pending, size_t, pending->len - 1);
        const struct branch *branch = &builder->branches.at[index];
        g_array_set_size(pending, pending->len - 1);
        if (index)
            g_array_append_val(nodes, branch->node);
        for (size_t child = branch->first_child + branch->child_count;
             child-- > branch->first_child;)
            g_array_append_val(pending, child);
    }
}

struct call_tree *call_tree_create(struct selection *selection, const struct tree_request *request)
{
    struct builder builder = {selection,
                              selection->profile,
                              request,
                              selection_subtrees(selection),
                              .moved = g_array_new(FALSE, FALSE, sizeof(struct cursor)),
                              .group_of = g_new0(uint32_t, selection->profile->functions.count)};
    struct call_tree *tree = g_new0(struct call_tree, 1);
    tree->ancestors = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    tree->nodes = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    TABLE_APPEND(builder.branches, follow_path(&builder, tree->ancestors));
    builder.least_value =
        (uint64_t)MIN(request->min_share * (double)builder.branches.at[0].node.total.value, 0x1p63);
    tree->top_count = open_branch(&builder, 0);
    tree->top_pruned = builder.branches.at[0].node.more;
    size_t most_moves = builder.moves + MOVES_ALLOWED + MOVES_PER_STACK * builder.subtrees->count;
    for (size_t i = 1; i < builder.branches.count; i++) {
        if (builder.branches.at[i].cursors && builder.branches.count < MOST_NODES &&
            builder.moves < most_moves)
            open_branch(&builder, i);
        g_free(builder.branches.at[i].cursors);
    }
    list_depth_first(&builder, tree->nodes);
    TABLE_FREE(builder.branches);
    TABLE_FREE(builder.groups);
    g_array_unref(builder.moved);
    g_free(builder.group_of);
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    g_array_unref(tree->ancestors);
    g_array_unref(tree->nodes);
    groups_destroy(tree->groups);
    g_free(tree);
}
