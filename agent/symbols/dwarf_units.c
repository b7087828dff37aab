#include "symbols/dwarf_units.h"

#include <dwarf.h>

#include "symbols/ranges.h"

struct dwarf_units {
    const struct dwarf_file *file;
    uint64_t lowest_code;
    GPtrArray *all;
    GHashTable *by_handle; // Dwarf_CU -> unit, which for a split one is its skeleton
    GArray *ranges;
    bool has_all;
    GHashTable *paths; // path -> a unit that uses it
};

static void unit_free(void *data)
{
    struct unit *unit = data;
    scopes_destroy(unit->functions);
    line_table_destroy(unit->lines);
    g_clear_pointer(&unit->paths, g_hash_table_unref);
    g_free(unit);
}

static struct unit *add_unit(struct dwarf_units *units, const Dwarf_Die *die)
{
    struct unit *unit = g_new0(struct unit, 1);
    unit->die = *die;
    g_ptr_array_add(units->all, unit);
    g_hash_table_insert(units->by_handle, die->cu, unit);
    return unit;
}

struct unit *units_by_handle(struct dwarf_units *units, Dwarf_CU *handle)
{
    struct unit *unit = g_hash_table_lookup(units->by_handle, handle);
    Dwarf_Die die;
    if (!unit && dwarf_cu_die(handle, &die, NULL, NULL, NULL, NULL, NULL, NULL))
        unit = add_unit(units, &die);
    return unit;
}

// The table of address ranges is quick to read, but some compilers leave their units out of it.
static void index_listed_units(struct dwarf_units *units)
{
    Dwarf_Aranges *table = NULL;
    size_t count = 0;
    if (dwarf_getaranges(units->file->dwarf, &table, &count) != 0)
        return;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off offset = 0;
        Dwarf_Die die;
        if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) != 0 ||
            start < units->lowest_code || !dwarf_offdie(units->file->dwarf, offset, &die))
            continue;
        if (!g_hash_table_contains(numbers, die.cu)) {
            g_hash_table_insert(numbers, die.cu, GUINT_TO_POINTER(units->all->len));
            add_unit(units, &die);
        }
        ranges_add(units->ranges, start, start + size,
                   GPOINTER_TO_UINT(g_hash_table_lookup(numbers, die.cu)));
    }
    ranges_sort(units->ranges);
}

static void index_other_units(struct dwarf_units *units)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < units->ranges->len; i++) {
        uint32_t number = g_array_index(units->ranges, struct range, i).value;
        g_hash_table_add(listed, ((struct unit *)units->all->pdata[number])->die.cu);
    }
    Dwarf_Die die;
    for (Dwarf_CU *handle = NULL;
         dwarf_get_units(units->file->dwarf, handle, &handle, NULL, NULL, &die, NULL) == 0;)
        if (!g_hash_table_contains(listed, handle) && die.addr &&
            die_add_ranges(&die, units->lowest_code, units->ranges, units->all->len))
            add_unit(units, &die);
    ranges_sort(units->ranges);
    units->has_all = true;
}

struct unit *units_at(struct dwarf_units *units, uint64_t elf_addr)
{
    const struct range *range = ranges_find(units->ranges, elf_addr);
    if (!range && !units->has_all) {
        index_other_units(units);
        range = ranges_find(units->ranges, elf_addr);
    }
    return range ? units->all->pdata[range->value] : NULL;
}

static uint64_t lowest_code(const struct mapped_elf *file)
{
    uint64_t lowest = UINT64_MAX;
    for (struct elf_section section = {0}; mapped_elf_next_section(file, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR)
            lowest = MIN(lowest, section.header.sh_addr);
    return lowest;
}

struct dwarf_units *units_create(const struct dwarf_file *file, const struct mapped_elf *elf)
{
    struct dwarf_units *units = g_new(struct dwarf_units, 1);
    *units =
        (struct dwarf_units){file,
                             lowest_code(elf),
                             g_ptr_array_new_with_free_func(unit_free),
                             g_hash_table_new(NULL, NULL),
                             ranges_new(),
                             .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    index_listed_units(units);
    return units;
}

void units_destroy(struct dwarf_units *units)
{
    g_ptr_array_unref(units->all);
    g_hash_table_unref(units->by_handle);
    g_array_unref(units->ranges);
    g_hash_table_unref(units->paths);
    g_free(units);
}

void units_index_functions(struct dwarf_units *units, struct unit *unit, Dwarf_Die *whole)
{
    g_hash_table_insert(units->by_handle, whole->cu, unit);
    unit->functions = scopes_of_functions(whole, units->lowest_code);
}

// A relative path keeps the steps up that it starts with.
static char *plain_relative_path(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int depth = 0, lowest = 0;
    for (char **part = parts; *part; part++) {
        depth += strcmp(*part, "..") == 0 ? -1 : **part && strcmp(*part, ".") != 0;
        lowest = MIN(lowest, depth);
    }
    GString *plain = g_string_new(NULL);
    for (; lowest < 0; lowest++)
        g_string_append(plain, "../");
    g_autofree char *rest = g_canonicalize_filename(path, "/");
    return g_string_free(g_string_append(plain, rest + 1), false);
}

// Without "." and "..", so that a header has one path however units reach it.
char *unit_full_path(struct unit *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) ?: "";
    // libdw has put the folder in front of some names already.
    bool has_folder =
        *name == '/' || (g_str_has_prefix(name, folder) && name[strlen(folder)] == '/');
    g_autofree char *joined = g_build_filename(has_folder ? "" : folder, name, NULL);
    return *joined == '/' ? g_canonicalize_filename(joined, "/") : plain_relative_path(joined);
}

static const char *path_of(struct dwarf_units *units, struct unit *unit, const char *name)
{
    if (!name || strcmp(name, "???") == 0)
        return NULL;
    if (!unit->paths)
        unit->paths = g_hash_table_new(NULL, NULL);
    void *path = g_hash_table_lookup(unit->paths, name);
    if (path)
        return path;
    g_autofree char *full = unit_full_path(unit, name);
    if (!g_hash_table_lookup_extended(units->paths, full, &path, NULL))
        g_hash_table_insert(units->paths, path = g_steal_pointer(&full), unit);
    g_hash_table_insert(unit->paths, (void *)name, path);
    return path;
}

const char *units_path(struct dwarf_units *units, struct unit *unit, uint64_t number)
{
    Dwarf_Files *files = NULL;
    if (!unit || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return NULL;
    return path_of(units, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static struct bytes line_bytes(const struct dwarf_units *units, struct unit *unit)
{
    struct bytes bytes = mapped_elf_section(units->file->sections, ".debug_line", NULL);
    Dwarf_Attribute attribute;
    Dwarf_Word offset = UINT64_MAX;
    dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset);
    bytes_take(&bytes, offset);
    return bytes;
}

void units_line(struct dwarf_units *units, uint64_t elf_addr, uint32_t defined_at,
                const char **path, uint32_t *line)
{
    struct unit *unit = units_at(units, elf_addr);
    if (unit && !unit->lines)
        unit->lines = line_table_read(line_bytes(units, unit), units->lowest_code);
    const struct line_row *row = unit ? line_table_find(unit->lines, elf_addr, defined_at) : NULL;
    if (!row)
        return;
    *path = units_path(units, unit, row->file_number);
    *line = row->line;
}

bool units_checksum(struct dwarf_units *units, const char *path, uint8_t checksum[MD5_SIZE])
{
    struct unit *unit = g_hash_table_lookup(units->paths, path);
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (!unit || dwarf_cu_getdwarf(unit->die.cu) != units->file->dwarf ||
        dwarf_getsrcfiles(&unit->die, &files, &count) != 0)
        return false;

    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(units_path(units, unit, i), path) == 0 &&
            line_table_checksum(line_bytes(units, unit), i, checksum))
            return true;
    return false;
}
