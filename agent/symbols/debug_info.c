#include "symbols/debug_info.h"

#include <dwarf.h>

#include "symbols/dwarf_names.h"
#include "symbols/dwarf_split.h"
#include "symbols/dwarf_units.h"

struct debug_info {
    struct split_search split;
    struct dwarf_file own, shared;
    struct mapped_elf *shared_file;
    struct dwarf_units *units;
    struct dwarf_names *names;
    GHashTable *definitions; // origin -> struct definition
    char *missing_file;
    unsigned missing_count;
};

struct definition {
    struct demangled names;
    const char *path;
    uint32_t line;
};

static void definition_free(void *definition)
{
    demangled_clear(&((struct definition *)definition)->names);
    g_free(definition);
}

struct debug_info *debug_info_create(struct opener *opener, struct found_files *files,
                                     const char *module_path, struct symtab *symtab)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){
        {opener, found_files_dwarf(files), module_path},
        .own = dwarf_file_open(found_files_dwarf(files)),
        .names = dwarf_names_create(symtab),
        .definitions = g_hash_table_new_full(NULL, NULL, NULL, definition_free),
    };
    if (!info->own.dwarf) {
        debug_info_destroy(info);
        return NULL;
    }
    info->shared_file = debug_search_shared(opener, files, module_path, &info->missing_file);
    info->missing_count = info->missing_file != NULL;
    if (info->shared_file)
        info->shared = dwarf_file_open(info->shared_file);
    if (info->shared.dwarf)
        dwarf_setalt(info->own.dwarf, info->shared.dwarf);
    info->units = units_create(&info->own, found_files_dwarf(files));
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    g_clear_pointer(&info->units, units_destroy);
    dwarf_names_destroy(info->names);
    g_hash_table_unref(info->definitions);

    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    mapped_elf_destroy(info->shared_file);
    mapped_elf_destroy(info->split.package);
    g_free(info->missing_file);
    g_free(info);
}

static uint32_t number_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *path_in(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0)
        return NULL;
    return units_path(info->units, units_by_handle(info->units, attribute.cu), number);
}

static void index_functions(struct debug_info *info, struct unit *unit)
{
    Dwarf_Die whole;
    if (!split_find(&info->split, &unit->die, &whole) && !info->missing_count++) {
        Dwarf_Attribute attribute;
        Dwarf_Attribute *name = dwarf_attr(&unit->die, DW_AT_dwo_name, &attribute)
                                    ?: dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &attribute);
        info->missing_file = unit_full_path(unit, dwarf_formstring(name) ?: ".dwo");
    }
    units_index_functions(info->units, unit, &whole);
}

static struct chain_link link_for(struct debug_info *info, const struct unit *unit, Dwarf_Die *die)
{
    Dwarf_Die origin = dwarf_origin_of(die);
    struct definition *definition = g_hash_table_lookup(info->definitions, origin.addr);
    if (!definition) {
        Dwarf_Die placed = dwarf_names_placed(info->names, &origin);
        definition = g_new(struct definition, 1);
        *definition = (struct definition){dwarf_names_of(info->names, &origin, unit->functions),
                                          path_in(info, &placed, DW_AT_decl_file),
                                          number_in(&placed, DW_AT_decl_line)};
        g_hash_table_insert(info->definitions, origin.addr, definition);
    }
    return (struct chain_link){&definition->names, definition->path, definition->line};
}

static struct scope *function_at(struct debug_info *info, struct unit *unit, uint64_t elf_addr)
{
    if (unit && !unit->functions)
        index_functions(info, unit);
    struct scope *function = unit ? scopes_find(unit->functions, elf_addr) : NULL;
    if (function && !function->calls) {
        function->calls = scopes_of_inlined_calls(&function->die);
        function->line = number_in(&function->die, DW_AT_decl_line);
    }
    return function;
}

static struct scope *caller_of(const struct scope *function, const struct scope *call)
{
    return call->caller ? &g_array_index(function->calls->all, struct scope, call->caller - 1)
                        : NULL;
}

static void call_site(struct debug_info *info, struct scope *call, const char **path,
                      uint32_t *line)
{
    if (!call->path) {
        call->path = path_in(info, &call->die, DW_AT_call_file);
        call->line = number_in(&call->die, DW_AT_call_line);
    }
    *path = call->path;
    *line = call->line;
}

void debug_info_line(struct debug_info *info, uint64_t elf_addr, const char **path, uint32_t *line)
{
    struct scope *function = function_at(info, units_at(info->units, elf_addr), elf_addr);
    struct scope *call = function ? scopes_find(function->calls, elf_addr) : NULL;
    while (call && call->caller)
        call = caller_of(function, call);
    if (call)
        call_site(info, call, path, line);
    else
        units_line(info->units, elf_addr, function ? function->line : 0, path, line);
}

void debug_info_chain(struct debug_info *info, uint64_t elf_addr, GArray *links)
{
    struct unit *unit = units_at(info->units, elf_addr);
    struct scope *function = function_at(info, unit, elf_addr);
    if (!function)
        return;
    const char *path = NULL;
    uint32_t line = 0;
    units_line(info->units, elf_addr, function->line, &path, &line);
    for (struct scope *call = scopes_find(function->calls, elf_addr);;) {
        struct chain_link link = link_for(info, unit, &(call ?: function)->die);
        link.path = path;
        link.line = line;
        g_array_append_val(links, link);
        if (!call)
            return;
        call_site(info, call, &path, &line);
        call = caller_of(function, call);
    }
}

bool debug_info_checksum(struct debug_info *info, const char *path, uint8_t checksum[MD5_SIZE])
{
    return units_checksum(info->units, path, checksum);
}

void debug_info_diagnose(const struct debug_info *info, const char *module_name,
                         GPtrArray *diagnoses)
{
    if (info->missing_count)
        diagnoses_add(
            diagnoses, CODE_NO_LINE_INFO, SEVERITY_INFO,
            "put this build's .dwo, .dwp or dwz files in a folder and run: hotline resolve "
            "RESULT --symbols DIR",
            "inlined functions of %s are not shown, because %u part(s) of its debug info "
            "are missing or of another build, such as %s",
            module_name, info->missing_count, info->missing_file);
}
