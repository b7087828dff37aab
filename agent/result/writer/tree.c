#include "result/writer/tree.h"

#define USES_TO_PROTECT 3
#define MOST_COPIES_IN_A_FRAME (FRAME_TARGET_SIZE / 8)
// Past this the known stacks are forgotten, and get new ids as they recur: memory stays flat.
#define MOST_STACKS_KNOWN 1500000

void tree_init(struct tree *tree, uint32_t first_location_id, uint32_t first_stack_id)
{
    pairs_init(&tree->locations, first_location_id);
    pairs_init(&tree->stacks, first_stack_id);
    tree->first_new_location = first_location_id;
    tree->first_new_stack = first_stack_id;
    tree->used = g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

void tree_deinit(struct tree *tree)
{
    pairs_deinit(&tree->locations);
    pairs_deinit(&tree->stacks);
    g_array_unref(tree->used);
}

static void pack_locations(const struct pairs *table, GArray *ids, struct frame *frame)
{
    if (!ids->len)
        return;
    g_autofree int64_t *id_deltas = frame_id_deltas(ids);
    g_autofree uint32_t *module_ids = g_new(uint32_t, ids->len);
    g_autofree int64_t *address_deltas = g_new(int64_t, ids->len);
    uint64_t address = 0;
    for (unsigned i = 0; i < ids->len; i++) {
        const struct pair *location = pairs_at(table, g_array_index(ids, uint32_t, i));
        module_ids[i] = location->owner;
        address_deltas[i] = frame_delta(&address, location->value);
    }
    Result__Locations locations = RESULT__LOCATIONS__INIT;
    SET_COLUMN(locations, id_deltas, ids->len);
    SET_COLUMN(locations, module_ids, ids->len);
    SET_COLUMN(locations, address_deltas, ids->len);
    frame_add(frame, &locations.base);
}

static void pack_stacks(const struct pairs *table, GArray *ids, struct frame *frame)
{
    if (!ids->len)
        return;
    g_autofree int64_t *id_deltas = frame_id_deltas(ids);
    g_autofree uint32_t *parent_distances = g_new(uint32_t, ids->len);
    g_autofree uint32_t *location_ids = g_new(uint32_t, ids->len);
    for (unsigned i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        parent_distances[i] = id - pairs_at(table, id)->owner;
        location_ids[i] = pairs_at(table, id)->value;
    }
    Result__Stacks stacks = RESULT__STACKS__INIT;
    SET_COLUMN(stacks, id_deltas, ids->len);
    SET_COLUMN(stacks, parent_distances, ids->len);
    SET_COLUMN(stacks, location_ids, ids->len);
    frame_add(frame, &stacks.base);
}

static GArray *ids_from(uint32_t first, const struct pairs *table)
{
    uint32_t count = pairs_next_id(table) - first;
    GArray *ids = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(uint32_t)), count);
    for (uint32_t i = 0; i < count; i++)
        g_array_index(ids, uint32_t, i) = first + i;
    return ids;
}

// For each new stack, its nearest ancestor in an earlier frame.
static uint32_t *find_older_ancestors(const struct tree *tree)
{
    uint32_t first = tree->first_new_stack, count = pairs_next_id(&tree->stacks) - first;
    uint32_t *ancestors = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = pairs_at(&tree->stacks, first + i)->owner;
        ancestors[i] = parent - first < i ? ancestors[parent - first] : parent;
    }
    return ancestors;
}

// A stack's uses never pass its parent's, so a walk ends at the first protected one.
static void choose_stacks(struct tree *tree, GArray *chosen)
{
    g_autofree uint32_t *ancestors = find_older_ancestors(tree);
    for (unsigned i = 0; i < tree->used->len && chosen->len < MOST_COPIES_IN_A_FRAME; i++) {
        uint32_t id = g_array_index(tree->used, uint32_t, i);
        if (id >= tree->first_new_stack && pairs_at(&tree->stacks, id))
            id = ancestors[id - tree->first_new_stack];
        for (struct pair *stack;
             (stack = pairs_at(&tree->stacks, id)) && stack->uses < USES_TO_PROTECT;
             id = stack->owner)
            if (++stack->uses == USES_TO_PROTECT)
                g_array_append_val(chosen, id);
    }
}

static void pack_copies(struct tree *tree, struct names *names, struct frame *next)
{
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    choose_stacks(tree, stacks);
    for (unsigned i = 0; i < stacks->len; i++) {
        uint32_t id = pairs_at(&tree->stacks, g_array_index(stacks, uint32_t, i))->value;
        struct pair *location = pairs_at(&tree->locations, id);
        if (location && !location->uses) {
            location->uses = 1;
            g_array_append_val(locations, id);
            names_protect(names, id);
        }
    }
    pack_locations(&tree->locations, locations, next);
    pack_stacks(&tree->stacks, stacks, next);
}

void tree_pack(struct tree *tree, struct names *names, struct frame *frame, struct frame *next)
{
    g_autoptr(GArray) locations = ids_from(tree->first_new_location, &tree->locations);
    g_autoptr(GArray) stacks = ids_from(tree->first_new_stack, &tree->stacks);
    pack_locations(&tree->locations, locations, frame);
    pack_stacks(&tree->stacks, stacks, frame);
    pack_copies(tree, names, next);

    tree->first_new_location = pairs_next_id(&tree->locations);
    tree->first_new_stack = pairs_next_id(&tree->stacks);
    g_array_set_size(tree->used, 0);
    if (tree->stacks.count > MOST_STACKS_KNOWN) {
        pairs_deinit(&tree->stacks);
        pairs_init(&tree->stacks, tree->first_new_stack);
    }
}
