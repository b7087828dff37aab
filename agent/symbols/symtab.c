#include "symbols/symtab.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "symbols/elf_symbols.h"
#include "symbols/entry_points.h"
#include "symbols/frame_ranges.h"
#include "symbols/plt.h"

// How far back the parent of an OpenMP region is sought, in functions.
#define REGION_PARENT_REACH 64
// A gap between known functions that is larger than this may hold several.
#define SMALL_GAP 32

struct symtab {
    struct symtab_inputs inputs;
    const char *origin;
    GArray *symbols;
    GArray *sized; // ranges of `symbols`
    GHashTable *functions;
    // Made on first use.
    GArray *labels, *variables, *frames, *entry_points;
    struct plt *plt;
};

static const struct symbol *symbol_at(const struct symtab *symtab, uint32_t index)
{
    return &g_array_index(symtab->symbols, struct symbol, index);
}

static bool is_code(const struct symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_NOTYPE;
}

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

// Aliases lie side by side, and a search finds the last of them.
static const struct symbol *best_symbol(const struct symtab *symtab, const GArray *ranges,
                                        const struct range *found)
{
    const struct symbol *best = symbol_at(symtab, found->value);
    for (const struct range *alias = found; alias-- > (const struct range *)ranges->data;) {
        if (alias->start != found->start || alias->end != found->end)
            break;
        if (is_better_alias(symbol_at(symtab, alias->value), best))
            best = symbol_at(symtab, alias->value);
    }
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
    symtab->symbols = g_array_new(false, false, sizeof(struct symbol));
    symtab->origin = read_symbols(inputs, symtab->symbols);
    symtab->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, function_free);
    symtab->sized = ranges_new();
    for (uint32_t i = 0; i < symtab->symbols->len; i++) {
        const struct symbol *symbol = symbol_at(symtab, i);
        if (is_code(symbol))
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

static void read_unsized_code(struct symtab *symtab)
{
    if (symtab->labels)
        return;
    symtab->frames = frame_ranges_read(symtab->inputs.binary);
    symtab->plt = plt_read(symtab->inputs.binary);
    symtab->labels = ranges_new();
    for (uint32_t i = 0; i < symtab->symbols->len; i++) {
        const struct symbol *symbol = symbol_at(symtab, i);
        if (is_code(symbol) && !symbol->size)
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
static const struct symbol *stub_that_jumps_to(const struct symtab *symtab, uint64_t start)
{
    if (g_strcmp0(symtab->inputs.module_name, "[vdso]") != 0)
        return NULL;
    for (unsigned i = 0; i < symtab->sized->len; i++) {
        const struct range *stub = &g_array_index(symtab->sized, struct range, i);
        if (stub->end - stub->start <= 16 && refers_to(symtab, stub, start))
            return best_symbol(symtab, symtab->sized, ranges_find(symtab->sized, stub->start));
    }
    return NULL;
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
    return chooser ? best_symbol(symtab, symtab->sized, chooser)->name : NULL;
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
    read_unsized_code(symtab);
    struct range bounds;
    const struct plt_slot *slot = plt_stub_at(symtab->plt, elf_addr, &bounds);
    if (!slot)
        bounds = unsized_bounds(symtab, elf_addr);
    struct function *function = g_hash_table_lookup(symtab->functions, &bounds.start);
    if (function)
        return function;
    if (slot) {
        function = function_new(symtab, &bounds, slot_symbol(symtab, slot));
        append_plt(&function->names.name);
        append_plt(&function->names.full_name);
        return function;
    }
    const struct range *label = bounds.end ? ranges_find(symtab->labels, bounds.start) : NULL;
    // The unwind data of a signal trampoline starts one byte early.
    if (!label && bounds.end > bounds.start + 1)
        label = ranges_find(symtab->labels, bounds.start + 1);
    const struct symbol *symbol = label ? best_symbol(symtab, symtab->labels, label)
                                        : stub_that_jumps_to(symtab, bounds.start);
    return function_new(symtab, &bounds, symbol ? symbol->name : NULL);
}

const struct function *symtab_function(struct symtab *symtab, uint64_t elf_addr)
{
    const struct range *range = ranges_find(symtab->sized, elf_addr);
    if (!range)
        return unsized_function(symtab, elf_addr);
    struct function *function = g_hash_table_lookup(symtab->functions, &range->start);
    if (function)
        return function;
    function = function_new(symtab, range, best_symbol(symtab, symtab->sized, range)->name);
    if (g_str_has_prefix(function->symbol, ".omp_outlined.")) {
        g_autofree char *symbol = with_region_parent(symtab, range, function->symbol);
        demangled_clear(&function->names);
        function->names = demangle(symbol);
    }
    return function;
}

static char *short_name(const struct symtab *symtab, const char *symbol)
{
    struct demangled names = names_of(symtab, symbol);
    g_free(names.full_name);
    return names.name;
}

char *symtab_slot_name(struct symtab *symtab, uint64_t elf_addr)
{
    read_unsized_code(symtab);
    const char *symbol = slot_symbol(symtab, plt_slot_at(symtab->plt, elf_addr));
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
    g_autofree char *name = short_name(symtab, best_symbol(symtab, symtab->variables, range)->name);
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
