#include "symbols/symtab.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "symbols/symtab_parts.h"

// Of aliases, the name that programs call is best: `write`, not `__GI___libc_write`.
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    if (a_marks != b_marks)
        return a_marks < b_marks;
    if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
        return b->binding == STB_LOCAL;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

const struct symbol *symtab_best_alias(const struct symtab *symtab, const GArray *ranges,
                                       const struct range *found)
{
    const struct symbol *best = symbol_at(symtab, found->value);
    for (const struct range *alias = found; (alias = ranges_previous_twin(ranges, alias));)
        if (is_better_alias(symbol_at(symtab, alias->value), best))
            best = symbol_at(symtab, alias->value);
    return best;
}

static const char *read_symbols(const struct symtab_inputs *inputs, GArray *symbols)
{
    bool has_own = elf_symbols_read(inputs->binary, SHT_SYMTAB, symbols);
    // A binary that kept only some symbols gains the rest from its debug file.
    if (elf_symbols_read(inputs->debug, SHT_SYMTAB, symbols) || has_own)
        return has_own ? "symtab" : "debug file";
    bool has_dynamic = elf_symbols_read(inputs->binary, SHT_DYNSYM, symbols);
    if (elf_symbols_read(inputs->mini_debug, SHT_SYMTAB, symbols))
        return "MiniDebugInfo";
    if (!inputs->go)
        return has_dynamic ? "dynsym" : "";
    go_table_symbols(inputs->go, symbols);
    return "Go table";
}

static void function_free(void *data)
{
    demangled_clear(&((struct function *)data)->names);
    g_free(data);
}

struct symtab *symtab_create(const struct symtab_inputs *inputs)
{
    struct symtab *symtab = g_new0(struct symtab, 1);
    symtab->inputs = *inputs;
    symtab->has_dwarf = mapped_elf_has_dwarf(inputs->binary) || mapped_elf_has_dwarf(inputs->debug);
    symtab->symbols = g_array_new(false, false, sizeof(struct symbol));
    symtab->origin = read_symbols(inputs, symtab->symbols);
    symtab->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, function_free);
    symtab->sized = ranges_new();
    for (uint32_t i = 0; i < symtab->symbols->len; i++) {
        const struct symbol *symbol = symbol_at(symtab, i);
        if (symbol_is_code(symbol))
            ranges_add(symtab->sized, symbol->start, symbol->start + symbol->size, i);
    }
    ranges_sort(symtab->sized);
    return symtab;
}

void symtab_destroy(struct symtab *symtab)
{
    if (!symtab)
        return;
    g_array_unref(symtab->symbols);
    g_array_unref(symtab->sized);
    g_hash_table_unref(symtab->functions);
    g_clear_pointer(&symtab->labels, g_array_unref);
    g_clear_pointer(&symtab->variables, g_array_unref);
    g_clear_pointer(&symtab->frames, g_array_unref);
    g_clear_pointer(&symtab->entry_points, g_array_unref);
    g_clear_pointer(&symtab->homes, g_hash_table_unref);
    plt_destroy(symtab->plt);
    g_free(symtab);
}

const char *symtab_origin(const struct symtab *symtab)
{
    return symtab->origin;
}

GPtrArray *symtab_source_names(const struct symtab *symtab)
{
    GPtrArray *names = g_ptr_array_new();
    for (uint32_t i = 0; i < symtab->symbols->len; i++)
        if (symbol_at(symtab, i)->type == STT_FILE)
            g_ptr_array_add(names, (char *)symbol_at(symtab, i)->name);
    return names;
}

static struct demangled names_of(const struct symtab *symtab, const char *symbol)
{
    if (!symtab->inputs.go || symbol_is_mangled(symbol))
        return demangle(symbol);
    // Go's names are as written, and their dots and numbers are not those of clones.
    size_t length = strlen(symbol) - (g_str_has_suffix(symbol, ".abi0") ? strlen(".abi0") : 0);
    return (struct demangled){g_strndup(symbol, length), g_strndup(symbol, length)};
}

static const char *slot_symbol(const struct symtab *symtab, const struct plt_slot *slot)
{
    if (!slot || slot->symbol)
        return slot ? slot->symbol : NULL;
    const struct range *chooser = ranges_find(symtab->sized, slot->chooser);
    return chooser ? symtab_best_alias(symtab, symtab->sized, chooser)->name : NULL;
}

static struct function *function_new(struct symtab *symtab, const struct range *bounds,
                                     const char *symbol)
{
    struct function *function = g_new(struct function, 1);
    *function = (struct function){bounds->start, bounds->end, .symbol = symbol};
    if (symbol) {
        function->names = names_of(symtab, symbol);
    } else {
        function->names.name = symtab_address_name(symtab->inputs.module_name, bounds->start);
        function->names.full_name = g_strdup(function->names.name);
    }
    g_hash_table_insert(symtab->functions, &function->start, function);
    return function;
}

static void append_plt(char **name)
{
    g_autofree char *plain = *name;
    *name = g_strconcat(plain, "@plt", NULL);
}

static const struct function *unsized_function(struct symtab *symtab, uint64_t elf_addr)
{
    const struct plt_slot *slot = NULL;
    const struct symbol *symbol = NULL;
    struct range bounds = symtab_gap_at(symtab, elf_addr, &slot, &symbol);
    struct function *function = g_hash_table_lookup(symtab->functions, &bounds.start);
    if (function)
        return function;
    function = function_new(symtab, &bounds, symbol ? symbol->name : slot_symbol(symtab, slot));
    if (slot) {
        append_plt(&function->names.name);
        append_plt(&function->names.full_name);
    }
    return function;
}

const struct function *symtab_function(struct symtab *symtab, uint64_t elf_addr)
{
    const struct range *range = ranges_find(symtab->sized, elf_addr);
    if (!range)
        return unsized_function(symtab, elf_addr);
    struct function *function = g_hash_table_lookup(symtab->functions, &range->start);
    if (function)
        return function;
    const struct symbol *symbol = symtab_best_alias(symtab, symtab->sized, range);
    function = function_new(symtab, range, symbol->name);
    symtab_tell_apart(symtab, range, symbol, &function->names);
    return function;
}

static char *short_name(const struct symtab *symtab, const char *symbol)
{
    struct demangled names = names_of(symtab, symbol);
    g_free(names.full_name);
    return names.name;
}

bool symtab_has_alias(struct symtab *symtab, const struct function *function, const char *name)
{
    for (const struct range *alias = ranges_find(symtab->sized, function->start); alias;
         alias = ranges_previous_twin(symtab->sized, alias)) {
        const char *symbol = symbol_at(symtab, alias->value)->name;
        g_autofree char *alias_name =
            symbol == function->symbol ? NULL : short_name(symtab, symbol);
        if (g_strcmp0(alias_name, name) == 0)
            return true;
    }
    return false;
}

char *symtab_slot_name(struct symtab *symtab, uint64_t elf_addr)
{
    const char *symbol = slot_symbol(symtab, plt_slot_at(symtab_plt(symtab), elf_addr));
    return symbol ? short_name(symtab, symbol) : NULL;
}

char *symtab_variable(struct symtab *symtab, uint64_t elf_addr)
{
    if (!symtab->variables) {
        symtab->variables = ranges_new();
        for (uint32_t i = 0; i < symtab->symbols->len; i++) {
            const struct symbol *symbol = symbol_at(symtab, i);
            if (symbol->type == STT_OBJECT)
                ranges_add(symtab->variables, symbol->start, symbol->start + symbol->size, i);
        }
        ranges_sort(symtab->variables);
    }
    const struct range *range = ranges_find(symtab->variables, elf_addr);
    if (!range)
        return NULL;
    g_autofree char *name =
        short_name(symtab, symtab_best_alias(symtab, symtab->variables, range)->name);
    return elf_addr == range->start
               ? g_steal_pointer(&name)
               : g_strdup_printf("%s+0x%" PRIx64, name, elf_addr - range->start);
}

static bool matches(const char *pattern, const char *name)
{
    // Real names hold brackets and stars too.
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

GPtrArray *symtab_match(struct symtab *symtab, const char *pattern)
{
    GPtrArray *found = g_ptr_array_new();
    const struct function *last = NULL;
    for (unsigned i = 0; i < symtab->sized->len; i++) {
        const struct symbol *symbol =
            symbol_at(symtab, g_array_index(symtab->sized, struct range, i).value);
        if (symbol->type != STT_FUNC || (last && last->start == symbol->start) ||
            (!symtab->inputs.go && symbol_is_fragment(symbol->name)))
            continue;
        struct demangled names = names_of(symtab, symbol->name);
        if (matches(pattern, symbol->name) || matches(pattern, names.name) ||
            matches(pattern, names.full_name))
            g_ptr_array_add(found, (void *)(last = symtab_function(symtab, symbol->start)));
        demangled_clear(&names);
    }
    return found;
}

char *symtab_address_name(const char *module_name, uint64_t start)
{
    bool has_brackets = *module_name == '[';
    return g_strdup_printf(has_brackets ? "%s+0x%" PRIx64 : "[%s]+0x%" PRIx64, module_name, start);
}
