#include "process/address_space.h"

static void clear_mapping(void *mapping)
{
    g_clear_pointer(&((struct mapping *)mapping)->binary, binary_release);
}

static struct mapping *mapping_at_index(const GArray *space, unsigned index)
{
    return &g_array_index(space, struct mapping, index);
}

static struct mapping held_copy(const struct mapping *mapping)
{
    if (mapping->binary)
        binary_hold(mapping->binary);
    return *mapping;
}

GArray *address_space_create(const GArray *parent)
{
    GArray *space = g_array_new(false, false, sizeof(struct mapping));
    g_array_set_clear_func(space, clear_mapping);
    for (unsigned i = 0; parent && i < parent->len; i++) {
        struct mapping copy = held_copy(mapping_at_index(parent, i));
        g_array_append_val(space, copy);
    }
    return space;
}

static unsigned first_ending_after(const GArray *space, uint64_t runtime_addr)
{
    unsigned low = 0, high = space->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (mapping_at_index(space, middle)->end <= runtime_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *address_space_add(GArray *space, const struct mapping *mapping)
{
    unsigned first = first_ending_after(space, mapping->start);
    if (first < space->len && mapping_at_index(space, first)->start < mapping->start) {
        struct mapping below = held_copy(mapping_at_index(space, first));
        below.end = mapping->start;
        g_array_insert_val(space, first, below);
        first++;
    }
    unsigned past = first_ending_after(space, mapping->end);
    if (past < space->len)
        mapping_at_index(space, past)->start =
            MAX(mapping_at_index(space, past)->start, mapping->end);
    g_array_remove_range(space, first, past - first);
    g_array_insert_vals(space, first, mapping, 1);
    return mapping_at_index(space, first);
}

const struct mapping *process_mapping_at(const struct process *process, uint64_t runtime_addr)
{
    const GArray *space = process->mappings;
    unsigned index = first_ending_after(space, runtime_addr);
    bool covers = index < space->len && mapping_at_index(space, index)->start <= runtime_addr;
    return covers ? mapping_at_index(space, index) : NULL;
}
