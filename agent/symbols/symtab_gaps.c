#include "symbols/entry_points.h"
#include "symbols/frame_ranges.h"
#include "symbols/symtab_parts.h"

// A gap between known functions that is larger than this may hold several.
#define SMALL_GAP 32

static void read_unsized_code(struct symtab *symtab)
{
    if (symtab->labels)
        return;
    symtab->frames = frame_ranges_read(symtab->inputs.binary);
    symtab->labels = ranges_new();
    for (uint32_t i = 0; i < symtab->symbols->len; i++) {
        const struct symbol *symbol = symbol_at(symtab, i);
        if (symbol_is_code(symbol) && !symbol->size)
            ranges_add(symtab->labels, symbol->start, symbol->start + 1, i);
    }
    ranges_sort(symtab->labels);
}

// Narrows `gap` to the last of the points at or before the address, and the first after it.
static void narrow_between(const GArray *points, uint64_t elf_addr, struct range *gap)
{
    struct range between = {0, UINT64_MAX};
    ranges_narrow_gap(points, elf_addr, &between);
    gap->end = MIN(gap->end, between.end);
    if (between.start)
        gap->start = MAX(gap->start, between.start - 1);
}

static bool is_stripped(const struct symtab *symtab)
{
    return symtab->inputs.binary && (!*symtab->origin || strcmp(symtab->origin, "dynsym") == 0);
}

// The bounds of code that no sized symbol or stub covers. Hand-written assembly often has only a
// label, which reaches to whatever is known to start next.
static struct range unsized_bounds(struct symtab *symtab, uint64_t elf_addr)
{
    const struct range *frame = ranges_find(symtab->frames, elf_addr);
    if (frame) {
        struct range bounds = *frame;
        ranges_narrow_gap(symtab->sized, elf_addr, &bounds);
        return bounds;
    }
    const struct mapped_elf *file = symtab->inputs.binary ?: symtab->inputs.debug;
    struct range gap = {0};
    if (!file || !mapped_elf_code_bounds(file, elf_addr, &gap.start, &gap.end))
        return gap;

    ranges_narrow_gap(symtab->sized, elf_addr, &gap);
    ranges_narrow_gap(symtab->frames, elf_addr, &gap);
    narrow_between(symtab->labels, elf_addr, &gap);
    bool may_hold_several = gap.end - gap.start > SMALL_GAP && is_stripped(symtab);
    if (may_hold_several && !symtab->entry_points)
        symtab->entry_points = entry_points_find(file);
    if (may_hold_several)
        narrow_between(symtab->entry_points, elf_addr, &gap);
    return gap;
}

const struct plt *symtab_plt(struct symtab *symtab)
{
    if (!symtab->plt)
        symtab->plt = plt_read(symtab->inputs.binary);
    return symtab->plt;
}

struct range symtab_gap_at(struct symtab *symtab, uint64_t elf_addr, const struct plt_slot **slot,
                           const struct symbol **symbol)
{
    struct range bounds;
    *symbol = NULL;
    *slot = plt_stub_at(symtab_plt(symtab), elf_addr, &bounds);
    if (*slot)
        return bounds;
    read_unsized_code(symtab);
    bounds = unsized_bounds(symtab, elf_addr);
    const struct range *label = bounds.end ? ranges_find(symtab->labels, bounds.start) : NULL;
    // The unwind data of a signal trampoline starts one byte early.
    if (!label && bounds.end > bounds.start + 1)
        label = ranges_find(symtab->labels, bounds.start + 1);
    *symbol = label ? symtab_best_alias(symtab, symtab->labels, label)
                    : symtab_stub_that_jumps_to(symtab, bounds.start);
    return bounds;
}
