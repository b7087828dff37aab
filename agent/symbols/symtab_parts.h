// What the parts of symtab share.
#pragma once

#include "symbols/elf_symbols.h"
#include "symbols/plt.h"
#include "symbols/symtab.h"

struct symtab {
    struct symtab_inputs inputs;
    const char *origin;
    bool has_dwarf;
    GArray *symbols;
    GArray *sized; // ranges of `symbols`
    GHashTable *functions;
    // Made on first use.
    GArray *labels, *variables, *frames, *entry_points;
    struct plt *plt;
    GHashTable *homes; // the name of a private function -> its source file, or NULL if several
};

static inline const struct symbol *symbol_at(const struct symtab *symtab, uint32_t index)
{
    return &g_array_index(symtab->symbols, struct symbol, index);
}

static inline bool symbol_is_code(const struct symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_NOTYPE;
}

// Of the symbols that share a range that was found in `ranges`.
const struct symbol *symtab_best_alias(const struct symtab *symtab, const GArray *ranges,
                                       const struct range *found);

// symtab_gaps.c: code that no sized symbol covers.

// Its bounds, and the PLT slot or else the symbol that names it, if any.
struct range symtab_gap_at(struct symtab *symtab, uint64_t elf_addr, const struct plt_slot **slot,
                           const struct symbol **symbol);
const struct plt *symtab_plt(struct symtab *symtab);

// symtab_kin.c: names that depend on other functions.

// Adds to the names of a sized function what its symbol alone does not tell.
void symtab_tell_apart(struct symtab *symtab, const struct range *range,
                       const struct symbol *symbol, struct demangled *names);
const struct symbol *symtab_stub_that_jumps_to(const struct symtab *symtab, uint64_t start);
