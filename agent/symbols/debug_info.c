#include "symbols/debug_info.h"

#include <dwarf.h>

#include "symbols/dwarf_file.h"
#include "symbols/dwarf_names.h"
#include "symbols/dwarf_split.h"
#include "symbols/ranges.h"

struct unit {
    Dwarf_Die die;            // has the line table, also where the rest is in a split file
    struct scopes *functions; // NULL until needed
    struct line_table *lines; // the same
 GHashTable *paths; // libdw's name of a file -> its path
};

struct debug_info {
    struct split_search split;
    struct dwarf_file own, shared;
    struct mapped_elf *shared_file;
    uint64_t lowest_code;

    GPtrArray *units;
    GHashTable *units_by_handle; // Dwarf_CU -> unit, which for a split one is its skeleton
    GArray *unit_ranges;
    bool has_all_units;

    struct dwarf_names *names;
    GHashTable *definitions; // origin -> struct definition
    GHashTable *paths;       // path -> a unit that uses it
    char *missing_file;
    unsigned missing_count;
};

struct definition {
    struct demangled names;
    const char *path;
    uint32_t line;
};

static void unit_free(void *data)
{
    struct unit *unit = data;
    scopes_destroy(unit->functions);
 line_table_destroy(unit->lines);
    g_clear_pointer(&unit->paths, g_hash_table_unref);
    g_free(unit);
}

static void definition_free(void *definition)
{
    demangled_clear(&((struct definition *)definition)->names);
    g_free(definition);
}

static struct unit *add_unit(struct debug_info *info, const Dwarf_Die *die)
{
    struct unit *unit = g_new0(struct unit, 1);
    unit->die = *die;
    g_ptr_array_add(info->units, unit);
    g_hash_table_insert(info->units_by_handle, die->cu, unit);
    return unit;
}

static struct unit *unit_of(struct debug_info *info, Dwarf_CU *handle)
{
    struct unit *unit = g_hash_table_lookup(info->units_by_handle, handle);
    Dwarf_Die die;
    if (!unit && dwarf_cu_die(handle, &die, NULL, NULL, NULL, NULL, NULL, NULL))
        unit = add_unit(info, &die);
    return unit;
}

// The table of address ranges is quick to read, but some compilers leave their units out of it.
static void index_listed_units(struct debug_info *info)
{
    Dwarf_Aranges *table = NULL;
    size_t count = 0;
    if (dwarf_getaranges(info->own.dwarf, &table, &count) != 0)
        return;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off offset = 0;
        Dwarf_Die die;
        if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) != 0 ||
            start < info->lowest_code || !dwarf_offdie(info->own.dwarf, offset, &die))
            continue;
        if (!g_hash_table_contains(numbers, die.cu)) {
            g_hash_table_insert(numbers, die.cu, GUINT_TO_POINTER(info->units->len));
            add_unit(info, &die);
        }
        ranges_add(info->unit_ranges, start, start + size,
                   GPOINTER_TO_UINT(g_hash_table_lookup(numbers, die.cu)));
    }
    ranges_sort(info->unit_ranges);
}

static void index_other_units(struct debug_info *info)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < info->unit_ranges->len; i++) {
        uint32_t number = g_array_index(info->unit_ranges, struct range, i).value;
        g_hash_table_add(listed, ((struct unit *)info->units->pdata[number])->die.cu);
    }
    Dwarf_Die die;
    for (Dwarf_CU *handle = NULL;
         dwarf_get_units(info->own.dwarf, handle, &handle, NULL, NULL, &die, NULL) == 0;)
        if (!g_hash_table_contains(listed, handle) && die.addr &&
            die_add_ranges(&die, info->lowest_code, info->unit_ranges, info->units->len))
            add_unit(info, &die);
    ranges_sort(info->unit_ranges);
    info->has_all_units = true;
}

static struct unit *unit_at(struct debug_info *info, uint64_t elf_addr)
{
    const struct range *range = ranges_find(info->unit_ranges, elf_addr);
    if (!range && !info->has_all_units) {
        index_other_units(info);
        range = ranges_find(info->unit_ranges, elf_addr);
    }
    return range ? info->units->pdata[range->value] : NULL;
}

static uint64_t lowest_code(const struct mapped_elf *file)
{
    uint64_t lowest = UINT64_MAX;
    for (struct elf_section section = {0}; mapped_elf_next_section(file, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR)
            lowest = MIN(lowest, section.header.sh_addr);
    return lowest;
}

struct debug_info *debug_info_create(struct opener *opener, struct found_files *files,
                                     const char *module_path, struct symtab *symtab)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){
        {opener, found_files_dwarf(files), module_path},
        .own = dwarf_file_open(found_files_dwarf(files)),
        .lowest_code = lowest_code(found_files_dwarf(files)),
        .units = g_ptr_array_new_with_free_func(unit_free),
        .units_by_handle = g_hash_table_new(NULL, NULL),
        .unit_ranges = ranges_new(),
        .names = dwarf_names_create(symtab),
        .definitions = g_hash_table_new_full(NULL, NULL, NULL, definition_free),
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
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
    index_listed_units(info);
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    g_ptr_array_unref(info->units);
    g_hash_table_unref(info->units_by_handle);
    g_array_unref(info->unit_ranges);
    dwarf_names_destroy(info->names);
    g_hash_table_unref(info->definitions);
    g_hash_table_unref(info->paths);
    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    mapped_elf_destroy(info->shared_file);
    mapped_elf_destroy(info->split.package);
    g_free(info->missing_file);
    g_free(info);
}

// Without "." and "..", so that a header has one path however units reach it.
static char *full_path(struct unit *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) ?: "";
    // libdw has put the folder in front of some names already.
    bool has_folder =
        *name == '/' || (g_str_has_prefix(name, folder) && name[strlen(folder)] == '/');
    g_autofree char *joined = g_build_filename(has_folder ? "" : folder, name, NULL);
    char *path = g_canonicalize_filename(joined, "/");
    if (*joined != '/')
        memmove(path, path + 1, strlen(path));
    return path;
}

static const char *path_of(struct debug_info *info, struct unit *unit, const char *name)
{
    if (!name || strcmp(name, "???") == 0)
        return NULL;
    if (!unit->paths)
        unit->paths = g_hash_table_new(NULL, NULL);
    void *path = g_hash_table_lookup(unit->paths, name);
    if (path)
        return path;
    g_autofree char *full = full_path(unit, name);
    if (!g_hash_table_lookup_extended(info->paths, full, &path, NULL))
        g_hash_table_insert(info->paths, path = g_steal_pointer(&full), unit);
    g_hash_table_insert(unit->paths, (void *)name, path);
    return path;
}

static uint32_t number_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *numbered_path(struct debug_info *info, struct unit *unit, uint64_t number)
{
    Dwarf_Files *files = NULL;
    if (!unit || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return NULL;
    return path_of(info, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static const char *path_in(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0)
        return NULL;
    return numbered_path(info, unit_of(info, attribute.cu), number);
}

static struct bytes line_bytes(const struct debug_info *info, struct unit *unit)
{
    struct bytes bytes = mapped_elf_section(info->own.sections, ".debug_line", NULL);
    Dwarf_Attribute attribute;
    Dwarf_Word offset = UINT64_MAX;
    dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset);
    bytes_take(&bytes, offset);
    return bytes;
}

static void innermost_line(struct debug_info *info, uint64_t elf_addr, const char **path,
                           uint32_t *line)
{
    struct unit *unit = unit_at(info, elf_addr);
    if (unit && !unit->lines)
        unit->lines = line_table_read(line_bytes(info, unit), info->lowest_code);
    const struct line_row *row = unit ? line_table_find(unit->lines, elf_addr) : NULL;
    if (!row)
        return;
    *path = numbered_path(info, unit, row->file_number);
    *line = row->line;
}

static void index_functions(struct debug_info *info, struct unit *unit)
{
    Dwarf_Die whole;
    if (!split_find(&info->split, &unit->die, &whole) && !info->missing_count++) {
        Dwarf_Attribute attribute;
        Dwarf_Attribute *name = dwarf_attr(&unit->die, DW_AT_dwo_name, &attribute)
                                    ?: dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &attribute);
        info->missing_file = full_path(unit, dwarf_formstring(name) ?: ".dwo");
    }
    g_hash_table_insert(info->units_by_handle, whole.cu, unit);
    unit->functions = scopes_of_functions(&whole, info->lowest_code);
}

static struct chain_link link_for(struct debug_info *info, const struct unit *unit, Dwarf_Die *die)
{
    Dwarf_Die origin = dwarf_origin_of(die);
    struct definition *definition = g_hash_table_lookup(info->definitions, origin.addr);
    if (!definition) {
        definition = g_new(struct definition, 1);
        *definition = (struct definition){dwarf_names_of(info->names, &origin, unit->functions),
                                          path_in(info, &origin, DW_AT_decl_file),
                                          number_in(&origin, DW_AT_decl_line)};
        g_hash_table_insert(info->definitions, origin.addr, definition);
    }
    return (struct chain_link){&definition->names, definition->path, definition->line};
}

static struct scope *function_at(struct debug_info *info, struct unit *unit, uint64_t elf_addr)
{
    if (unit && !unit->functions)
        index_functions(info, unit);
    struct scope *function = unit ? scopes_find(unit->functions, elf_addr) : NULL;
    if (function && !function->calls)
        function->calls = scopes_of_inlined_calls(&function->die);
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
    struct scope *function = function_at(info, unit_at(info, elf_addr), elf_addr);
    struct scope *call = function ? scopes_find(function->calls, elf_addr) : NULL;
    while (call && call->caller)
        call = caller_of(function, call);
    if (call)
        call_site(info, call, path, line);
    else
        innermost_line(info, elf_addr, path, line);
}

void debug_info_chain(struct debug_info *info, uint64_t elf_addr, GArray *links)
{
    struct unit *unit = unit_at(info, elf_addr);
    struct scope *function = function_at(info, unit, elf_addr);
    if (!function)
        return;
    const char *path = NULL;
    uint32_t line = 0;
    innermost_line(info, elf_addr, &path, &line);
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
    struct unit *unit = g_hash_table_lookup(info->paths, path);
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (!unit || dwarf_cu_getdwarf(unit->die.cu) != info->own.dwarf ||
        dwarf_getsrcfiles(&unit->die, &files, &count) != 0)
        return false;
    
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(numbered_path(info, unit, i), path) == 0 &&
            line_table_checksum(line_bytes(info, unit), i, checksum))
            return true;
    return false;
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
