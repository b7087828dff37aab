#include "symbols/go_table.h"

#include "binary/go_values.h"
#include "symbols/elf_symbols.h"
#include "symbols/ranges.h"

#define GO_MAGIC_1_16 0xfffffffa
#define WORD sizeof(uint64_t)
// Among a function's tables of values, and among its data.
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3

struct go_table {
    uint32_t magic;
    struct bytes names, unit_files, file_names, values, functions;
    struct bytes function_data;
    uint8_t instruction_size;
    size_t address_size; // Go 1.18 replaced addresses by 32-bit offsets
    GArray *ranges;      // the values are offsets in `functions`
};

// The fields of a function's record that follow its address.
struct record {
    uint32_t name, arguments, defer_return, stack_sizes, files, lines, table_count, unit;
};

static struct bytes from_offset(struct bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes;
}

static uint32_t u32_at(struct bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes_u32(&bytes);
}

static const char *string_at(struct bytes strings, uint64_t offset)
{
    strings = from_offset(strings, offset);
    return bytes_string(&strings);
}

// In a position-independent program, pointers are left for the loader to fill in. Gives the first
// relocation of this place or with this value, or zeros.
static Elf64_Rela find_relocation(const struct mapped_elf *file, uint64_t place, uint64_t value)
{
    struct bytes all = mapped_elf_section(file, ".rela.dyn", NULL);
    all = all.left ? all : mapped_elf_section(file, ".rela", NULL);
    for (Elf64_Rela one; all.left >= sizeof one;) {
        memcpy(&one, bytes_take(&all, sizeof one), sizeof one);
        if (place ? one.r_offset == place : (uint64_t)one.r_addend == value)
            return one;
    }
    return (Elf64_Rela){0};
}

static uint64_t pointer_at(const struct mapped_elf *file, uint64_t address)
{
    struct bytes stored = mapped_elf_image(file, address);
    return bytes_u64(&stored) ?: (uint64_t)find_relocation(file, address, 0).r_addend;
}

// The runtime's record of the program starts with the table's address. 0 if there is none.
static uint64_t find_module_record(const struct mapped_elf *file, uint64_t table_addr)
{
    uint64_t address = 0;
    struct bytes data = mapped_elf_section(file, ".go.module", &address);
    for (data = data.left ? data : mapped_elf_section(file, ".noptrdata", &address);
         data.left >= WORD; address += WORD)
        if (bytes_u64(&data) == table_addr)
            return address;
    return find_relocation(file, 0, table_addr).r_offset;
}

static bool starts_table(struct bytes bytes)
{
    uint32_t magic = bytes_u32(&bytes), sizes = bytes_u32(&bytes);
    return (magic == GO_MAGIC_1_16 || magic == GO_MAGIC_1_18 || magic == GO_MAGIC_1_20) &&
           (sizes == 0x08010000 || sizes == 0x08040000);
}

// An external linker merges the table into a section of other data.
static struct bytes find_table(const struct mapped_elf *file, uint64_t *address)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!mapped_elf_section(file, ".go.buildinfo", NULL).left)
        return bytes_of(NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        struct bytes bytes = mapped_elf_section(file, sections[i], address);
        for (; bytes.left >= WORD; bytes_u64(&bytes), *address += WORD)
            if (starts_table(bytes))
                return bytes;
    }
    return bytes_of(NULL, 0);
}

struct go_table *go_table_read(const struct mapped_elf *file)
{
    // Words of the module's record.
    enum { TEXT = 22, FUNCTION_DATA_1_18 = 38, FUNCTION_DATA_1_20 = 40 };
    uint64_t address = 0;
    struct bytes all = find_table(file, &address), header = all;
    if (!all.left)
        return NULL;
    struct go_table *table = g_new0(struct go_table, 1);
    table->magic = bytes_u32(&header);
    table->address_size = table->magic == GO_MAGIC_1_16 ? WORD : sizeof(uint32_t);
    table->instruction_size = bytes_u32(&header) >> 16;
    uint64_t count = bytes_u64(&header), base = 0;
    bytes_u64(&header); // the number of files
    if (table->magic != GO_MAGIC_1_16) {
        uint64_t module = find_module_record(file, address);
        size_t data = table->magic == GO_MAGIC_1_18 ? FUNCTION_DATA_1_18 : FUNCTION_DATA_1_20;
        base = bytes_u64(&header) ?: pointer_at(file, module + TEXT * WORD);
        table->function_data =
            mapped_elf_image(module ? file : NULL, pointer_at(file, module + data * WORD));
    }
    table->names = from_offset(all, bytes_u64(&header));
    table->unit_files = from_offset(all, bytes_u64(&header));
    table->file_names = from_offset(all, bytes_u64(&header));
    table->values = from_offset(all, bytes_u64(&header));
    table->functions = from_offset(all, bytes_u64(&header));

    table->ranges = ranges_new();
    struct bytes index = table->functions;
    uint64_t start = base + bytes_unsigned(&index, table->address_size);
    for (; count && !index.failed; count--) {
        uint32_t record = bytes_unsigned(&index, table->address_size);
        uint64_t end = base + bytes_unsigned(&index, table->address_size);
        ranges_add(table->ranges, start, end, record);
        start = end;
    }
    ranges_sort(table->ranges);
    return table;
}

void go_table_destroy(struct go_table *table)
{
    if (table)
        g_array_unref(table->ranges);
    g_free(table);
}

// `rest` is left at what follows the fields.
static struct record record_of(const struct go_table *table, const struct range *function,
                               struct bytes *rest)
{
    struct record record = {0};
    *rest = from_offset(table->functions, function->value + table->address_size);
    const uint8_t *fields = bytes_take(rest, sizeof record);
    if (fields)
        memcpy(&record, fields, sizeof record);
    return record;
}

void go_table_symbols(const struct go_table *table, GArray *symbols)
{
    for (unsigned i = 0; i < table->ranges->len; i++) {
        const struct range *range = &g_array_index(table->ranges, struct range, i);
        struct symbol symbol = {
            string_at(table->names, record_of(table, range, &(struct bytes){0}).name), range->start,
            range->end - range->start, STT_FUNC, STB_GLOBAL};
        if (*symbol.name)
            g_array_append_val(symbols, symbol);
    }
}

static uint32_t value_at(const struct go_table *table, uint32_t offset, uint64_t distance)
{
    return offset
               ? go_value_at(from_offset(table->values, offset), table->instruction_size, distance)
               : UINT32_MAX;
}

static struct go_frame line_at(const struct go_table *table, const struct record *record,
                               uint64_t distance)
{
    uint64_t file = value_at(table, record->files, distance);
    uint32_t line = value_at(table, record->lines, distance);
    struct bytes entry = from_offset(table->unit_files, (record->unit + file) * sizeof(uint32_t));
    const char *path = string_at(table->file_names, bytes_u32(&entry));
    return entry.failed || !*path || line == UINT32_MAX
               ? (struct go_frame){0}
               : (struct go_frame){.path = path, .line = line};
}

struct inline_tree {
    uint32_t index_table; // 0 for none
    struct bytes calls;
};

static struct inline_tree inline_tree_of(const struct go_table *table, const struct record *record,
                                         struct bytes rest)
{
    bytes_take(&rest, table->magic == GO_MAGIC_1_20 ? sizeof(uint32_t) : 0); // the first line
    uint32_t data_count = bytes_u32(&rest) >> 24;
    if (record->table_count <= INLINE_INDEX_TABLE || data_count <= INLINE_TREE_DATA ||
        !table->function_data.left)
        return (struct inline_tree){0};
    uint32_t offset =
        u32_at(rest, ((uint64_t)record->table_count + INLINE_TREE_DATA) * sizeof offset);
    return (struct inline_tree){u32_at(rest, INLINE_INDEX_TABLE * sizeof offset),
                                from_offset(table->function_data, offset)};
}

size_t go_table_chain(const struct go_table *table, uint64_t elf_addr,
                      struct go_frame frames[GO_DEEPEST_CHAIN])
{
    const struct range *function = ranges_find(table->ranges, elf_addr);
    if (!function)
        return 0;
    struct bytes rest;
    struct record record = record_of(table, function, &rest);
    struct inline_tree tree = inline_tree_of(table, &record, rest);
    bool is_new = table->magic == GO_MAGIC_1_20;
    uint64_t distance = elf_addr - function->start;
    for (size_t depth = 0; depth < GO_DEEPEST_CHAIN; depth++) {
        frames[depth] = line_at(table, &record, distance);
        uint64_t index = value_at(table, tree.index_table, distance);
        if (index == UINT32_MAX)
            return depth + 1;
        // The callee's name, the place of its call, and since Go 1.20 its first line.
        struct bytes call = from_offset(tree.calls, is_new ? index * 16 + 4 : index * 20 + 12);
        uint32_t name = bytes_u32(&call);
        distance = bytes_u32(&call);
        frames[depth].first_line = is_new ? bytes_u32(&call) : 0;
        frames[depth].name = string_at(table->names, name);
        if (call.failed || !name || *string_at(table->names, name - 1) ||
            distance >= function->end - function->start)
            break;
    }
    // A later Go has moved its tree. The line is right without it.
    frames[0].name = NULL;
    return 1;
}
