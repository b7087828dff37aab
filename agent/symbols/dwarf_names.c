#include "symbols/dwarf_names.h"

#include <dwarf.h>

#include "symbols/ranges.h"

#define LONGEST_REFERENCE_CHAIN 8
#define DEEPEST_SCOPE 32
#define LONGEST_SIGNATURE 4096

struct dwarf_names {
    struct symtab *symtab;
    GHashTable *children;      // entry -> GArray of Dwarf_Die; DWARF has no links to parents
    GHashTable *indexed_units; // whose functions are in `copies`
    GHashTable *copies;        // origin -> the address of a copy that can be called
};

struct dwarf_names *dwarf_names_create(struct symtab *symtab)
{
    struct dwarf_names *names = g_new(struct dwarf_names, 1);
    *names = (struct dwarf_names){
        symtab, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return names;
}

void dwarf_names_destroy(struct dwarf_names *names)
{
    g_hash_table_unref(names->children);
    g_hash_table_unref(names->indexed_units);
    g_hash_table_unref(names->copies);
    g_free(names);
}

static bool follow(Dwarf_Die *die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, reference, &attribute), &target))
        return false;
    *die = target;
    return true;
}

Dwarf_Die dwarf_origin_of(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    for (int i = 0; i < LONGEST_REFERENCE_CHAIN && follow(&origin, DW_AT_abstract_origin);)
        i++;
    return origin;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *die)
{
    return text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
}

// The child of `parent` that is `die` or holds it.
static bool step_towards(struct dwarf_names *names, Dwarf_Die *parent, const Dwarf_Die *die)
{
    GArray *children = g_hash_table_lookup(names->children, parent->addr);
    if (!children) {
        children = g_array_new(false, false, sizeof(Dwarf_Die));
        Dwarf_Die child;
        for (int status = dwarf_child(parent, &child); status == 0;
             status = dwarf_siblingof(&child, &child))
            g_array_append_val(children, child);
        g_hash_table_insert(names->children, parent->addr, children);
    }
    unsigned before = children->len;
    while (before && g_array_index(children, Dwarf_Die, before - 1).addr > die->addr)
        before--;
    if (before)
        *parent = g_array_index(children, Dwarf_Die, before - 1);
    return before;
}

Dwarf_Die dwarf_names_placed(struct dwarf_names *names, Dwarf_Die *origin)
{
    Dwarf_Die declaration = *origin, scope;
    follow(&declaration, DW_AT_specification);
    if (dwarf_hasattr_integrate(origin, DW_AT_decl_line) ||
        !g_str_has_prefix(text_of(origin, DW_AT_name) ?: "", "operator()") ||
        !dwarf_diecu(&declaration, &scope, NULL, NULL))
        return *origin;
    Dwarf_Die parent = scope;
    for (int depth = 0; depth < DEEPEST_SCOPE && step_towards(names, &scope, &declaration) &&
                        scope.addr != declaration.addr;
         depth++)
        parent = scope;
    return parent;
}

static void append_scope(GString *name, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope), line = 0;
    if (tag == DW_TAG_lexical_block)
        return;
    if (tag == DW_TAG_subprogram && symbol_is_mangled(linkage_name(scope) ?: "")) {
        struct demangled function = demangle(linkage_name(scope));
        g_string_assign(name, function.name);
        demangled_clear(&function);
    } else if (text_of(scope, DW_AT_name)) {
        g_string_append(name, text_of(scope, DW_AT_name));
    } else if (tag == DW_TAG_namespace) {
        g_string_append(name, "(anonymous namespace)");
    } else if (dwarf_decl_line(scope, &line) == 0) {
        g_string_append_printf(name, "{lambda at line %d}", line);
    } else {
        g_string_append(name, "{lambda}");
    }
    g_string_append(name, "::");
}

static char *qualified_name(struct dwarf_names *names, Dwarf_Die *origin, const char *plain)
{
    Dwarf_Die declaration = *origin, scope;
    follow(&declaration, DW_AT_specification);
    GString *name = g_string_new(NULL);
    for (int depth = dwarf_diecu(&declaration, &scope, NULL, NULL) ? 0 : DEEPEST_SCOPE;
         depth < DEEPEST_SCOPE && step_towards(names, &scope, &declaration) &&
         scope.addr != declaration.addr;
         depth++)
        append_scope(name, &scope);
    return g_string_free(g_string_append(name, plain), false);
}

static void append_type(GString *text, Dwarf_Die typed, int depth)
{
    if (depth == DEEPEST_SCOPE || !follow(&typed, DW_AT_type)) {
        g_string_append(text, "void");
        return;
    }
    int tag = dwarf_tag(&typed);
    const char *mark = tag == DW_TAG_pointer_type                                   ? "*"
                       : tag == DW_TAG_reference_type                               ? "&"
                       : tag == DW_TAG_rvalue_reference_type                        ? "&&"
                       : tag == DW_TAG_const_type                                   ? " const"
                       : tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ? ""
                                                                                    : NULL;
    if (mark)
        append_type(text, typed, depth + 1);
    g_string_append(text, mark ?: text_of(&typed, DW_AT_name) ?: "{unnamed}");
}

// Only their parameters tell overloads apart.
static char *with_parameters(const char *name, Dwarf_Die *function)
{
    GString *text = g_string_append_c(g_string_new(name), '(');
    size_t empty = text->len;
    Dwarf_Die child;
    for (int status = dwarf_child(function, &child); status == 0 && text->len < LONGEST_SIGNATURE;
         status = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            !dwarf_hasattr(&child, DW_AT_artificial))
            append_type(g_string_append(text, text->len > empty ? ", " : ""), child, 0);
    return g_string_free(g_string_append_c(text, ')'), false);
}

static const struct function *callable_copy(struct dwarf_names *names, const Dwarf_Die *origin,
                                            const struct scopes *functions)
{
    bool is_new_unit = g_hash_table_add(names->indexed_units, (void *)functions);
    for (unsigned i = 0; is_new_unit && i < functions->ranges->len; i++) {
        const struct range *range = &g_array_index(functions->ranges, struct range, i);
        Dwarf_Die *copy = &g_array_index(functions->all, struct scope, range->value).die;
        g_hash_table_insert(names->copies, dwarf_origin_of(copy).addr,
                            GSIZE_TO_POINTER(range->start));
    }
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(names->copies, origin->addr));
    return address ? symtab_function(names->symtab, address) : NULL;
}

// A linker may have folded the copy into another function with the same code.
static bool is_named(const struct function *copy, const char *plain)
{
    const char *core = plain + strspn(plain, "_");
    g_autofree char *stem = g_strndup(core, strcspn(core, "<"));
    return copy && copy->symbol &&
           (strstr(copy->names.name, stem) ||
            (*plain == '_' && g_str_has_suffix(plain, copy->names.name)));
}

struct demangled dwarf_names_of(struct dwarf_names *names, Dwarf_Die *origin,
                                const struct scopes *functions)
{
    const char *symbol = linkage_name(origin);
    if (symbol && (symbol_is_mangled(symbol) || strstr(symbol, "_MOD_")))
        return demangle(symbol);
    // C has aliases, and gcc gives no symbol for a C++ function that is private to its unit.
    const char *plain = text_of(origin, DW_AT_name) ?: symbol ?: "[inlined]";
    const struct function *copy = callable_copy(names, origin, functions);
    if (is_named(copy, plain))
        return (struct demangled){g_strdup(copy->names.name), g_strdup(copy->names.full_name)};
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(origin, &unit, NULL, NULL));
    bool has_scopes = language != DW_LANG_Go && language != DW_LANG_C89 && language != DW_LANG_C &&
                      language != DW_LANG_C99 && language != DW_LANG_C11;
    char *name = has_scopes ? qualified_name(names, origin, plain) : g_strdup(plain);
    // A C function that C++ inlines has its plain symbol elsewhere.
    bool may_be_overloaded =
        (language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
         language == DW_LANG_C_plus_plus_14) &&
        (strcmp(name, plain) != 0 || !dwarf_hasattr_integrate(origin, DW_AT_external));
    return (struct demangled){name,
                              may_be_overloaded ? with_parameters(name, origin) : g_strdup(name)};
}
