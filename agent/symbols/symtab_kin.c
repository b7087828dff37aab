#include "symbols/symtab_parts.h"

// How far back the parent of an OpenMP region is sought, in functions.
#define REGION_PARENT_REACH 64

// Whether x86 code holds an address, absolute or relative to the end of its own four bytes.
static bool refers_to(const struct symtab *symtab, const struct range *code, uint64_t target)
{
    struct bytes bytes = mapped_elf_image(symtab->inputs.binary, code->start);
    for (size_t at = 0; at + sizeof(int32_t) <= MIN(bytes.left, code->end - code->start); at++) {
        int32_t value = 0;
        memcpy(&value, bytes.at + at, sizeof value);
        if ((uint64_t)value == target ||
            code->start + at + sizeof value + (uint64_t)value == target)
            return true;
    }
    return false;
}

// Before version 17, clang does not put the parent's name in that of a region.
static char *with_region_parent(const struct symtab *symtab, const struct range *region,
                                const char *name)
{
    const struct range *first = (const struct range *)symtab->sized->data;
    // The parent refers to a wrapper, which follows a body that has debug info.
    if (strstr(name, "_debug__") && region + 1 < first + symtab->sized->len)
        region++;
    for (ptrdiff_t back = 1; back <= MIN(REGION_PARENT_REACH, region - first); back++) {
        const char *parent = symbol_at(symtab, region[-back].value)->name;
        if (*parent != '.' && refers_to(symtab, region - back, region->start))
            return g_strconcat(parent, name, NULL);
    }
    return g_strdup(name);
}

// The vDSO exports stubs that jump to its unnamed functions.
const struct symbol *symtab_stub_that_jumps_to(const struct symtab *symtab, uint64_t start)
{
    if (g_strcmp0(symtab->inputs.module_name, "[vdso]") != 0)
        return NULL;
    for (unsigned i = 0; i < symtab->sized->len; i++) {
        const struct range *stub = &g_array_index(symtab->sized, struct range, i);
        if (stub->end - stub->start <= 16 && refers_to(symtab, stub, start))
            return symtab_best_alias(symtab, symtab->sized,
                                     ranges_find(symtab->sized, stub->start));
    }
    return NULL;
}

static bool is_private_function(const struct symbol *symbol)
{
    return symbol->source && symbol->type == STT_FUNC && !symbol_is_mangled(symbol->name);
}

// Whether another source file has a private function of this name, or a clone of one.
static bool has_namesake(struct symtab *symtab, const struct symbol *symbol)
{
    if (!symtab->homes) {
        symtab->homes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (uint32_t i = 0; i < symtab->symbols->len; i++) {
            const struct symbol *other = symbol_at(symtab, i);
            if (!is_private_function(other))
                continue;
            char *stem = g_strndup(other->name, strcspn(other->name, "."));
            void *home = NULL;
            bool is_shared = g_hash_table_lookup_extended(symtab->homes, stem, NULL, &home) &&
                             g_strcmp0(home, other->source) != 0;
            g_hash_table_insert(symtab->homes, stem, is_shared ? NULL : (char *)other->source);
        }
    }
    g_autofree char *stem = g_strndup(symbol->name, strcspn(symbol->name, "."));
    return !g_hash_table_lookup(symtab->homes, stem);
}

void symtab_tell_apart(struct symtab *symtab, const struct range *range,
                       const struct symbol *symbol, struct demangled *names)
{
    if (g_str_has_prefix(symbol->name, ".omp_outlined.")) {
        g_autofree char *full = with_region_parent(symtab, range, symbol->name);
        demangled_clear(names);
        *names = demangle(full);
    }
    // Where there is debug info, its file tells them apart.
    if (!symtab->has_dwarf && !symtab->inputs.go && is_private_function(symbol) &&
        has_namesake(symtab, symbol)) {
        g_autofree char *plain = names->full_name;
        names->full_name = g_strdup_printf("%s [%s]", plain, symbol->source);
    }
}
