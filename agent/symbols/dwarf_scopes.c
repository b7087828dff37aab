#include "symbols/dwarf_scopes.h"

#include <dwarf.h>

#include "symbols/ranges.h"

#define DEEPEST_NESTING 512

struct walk {
    struct scopes *scopes;
    int wanted_tag;
    uint64_t lowest_code;
};

bool die_add_ranges(Dwarf_Die *die, uint64_t lowest_code, GArray *ranges, uint32_t value)
{
    unsigned before = ranges->len;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start >= lowest_code)
            ranges_add(ranges, start, end, value);
    return ranges->len > before;
}

static bool may_hold(int tag, int wanted_tag)
{
    switch (tag) {
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_inlined_subroutine:
        return wanted_tag == DW_TAG_inlined_subroutine;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_subprogram:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return wanted_tag == DW_TAG_subprogram;
    default:
        return false;
    }
}

static void walk_children(const struct walk *walk, Dwarf_Die *parent, uint32_t caller,
                          unsigned depth)
{
    GArray *all = walk->scopes->all;
    struct scope scope = {.caller = caller};
    for (int status = depth < DEEPEST_NESTING ? dwarf_child(parent, &scope.die) : 1; status == 0;
         status = dwarf_siblingof(&scope.die, &scope.die)) {
        int tag = dwarf_tag(&scope.die);
        if (!may_hold(tag, walk->wanted_tag))
            continue;
        // An inlined call without code of its own may still hold others.
        if (tag == walk->wanted_tag &&
            (die_add_ranges(&scope.die, walk->lowest_code, walk->scopes->ranges, all->len) ||
             tag == DW_TAG_inlined_subroutine))
            g_array_append_val(all, scope);
        walk_children(walk, &scope.die, tag == DW_TAG_inlined_subroutine ? all->len : caller,
                      depth + 1);
    }
}

static struct scopes *collect(Dwarf_Die *root, int wanted_tag, uint64_t lowest_code)
{
    struct scopes *scopes = g_new(struct scopes, 1);
    *scopes = (struct scopes){g_array_new(false, false, sizeof(struct scope)), ranges_new()};
    walk_children(&(struct walk){scopes, wanted_tag, lowest_code}, root, 0, 0);
    ranges_sort(scopes->ranges);
    return scopes;
}

struct scopes *scopes_of_functions(Dwarf_Die *unit, uint64_t lowest_code)
{
    return collect(unit, DW_TAG_subprogram, lowest_code);
}

struct scopes *scopes_of_inlined_calls(Dwarf_Die *function)
{
    return collect(function, DW_TAG_inlined_subroutine, 0);
}

void scopes_destroy(struct scopes *scopes)
{
    if (!scopes)
        return;
    for (unsigned i = 0; i < scopes->all->len; i++)
        scopes_destroy(g_array_index(scopes->all, struct scope, i).calls);
    g_array_unref(scopes->all);
    g_array_unref(scopes->ranges);
    g_free(scopes);
}

struct scope *scopes_find(const struct scopes *scopes, uint64_t elf_addr)
{
    const struct range *range = ranges_find(scopes->ranges, elf_addr);
    return range ? &g_array_index(scopes->all, struct scope, range->value) : NULL;
}
