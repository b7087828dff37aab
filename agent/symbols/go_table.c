#include "symbols/go_table.h"

#include "binary/go_values.h"
#include "symbols/elf_symbols.h"
#include "symbols/ranges.h"

#define GO_MAGIC_1_16 0xfffffffa

struct go_table {
    struct bytes names, unit_files, file_names, values, functions;
    uint8_t instruction_size;
    size_t address_size; // Go 1.18 replaced addresses by 32-bit offsets
    GArray *ranges;      // the values are offsets in `functions`
};

// The fields of a function's record that follow its address.
struct record {
    uint32_t name, arguments, defer_return, stack_sizes, files, lines, value_tables, unit;
};

static struct bytes from_offset(struct bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes;
}

static const char *string_at(struct bytes strings, uint64_t offset)
{
    strings = from_offset(strings, offset);
    return bytes_string(&strings);
}

// In a position-independent program the loader fills in the address of the first function.
static uint64_t text_start(const struct mapped_elf *file, uint64_t field_addr)
{
    struct bytes relocations = mapped_elf_section(file, ".rela.dyn", NULL);
    while (relocations.left >= sizeof(Elf64_Rela)) {
        uint64_t place = bytes_u64(&relocations);
        bytes_u64(&relocations);
        uint64_t addend = bytes_u64(&relocations);
        if (place == field_addr)
            return addend;
    }
    uint64_t address = 0;
    mapped_elf_section(file, ".text", &address);
    return address;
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
        for (; bytes.left >= sizeof(uint64_t); bytes_u64(&bytes), *address += sizeof(uint64_t))
            if (starts_table(bytes))
                return bytes;
    }
    return bytes_of(NULL, 0);
}

struct go_table *go_table_read(const struct mapped_elf *file)
{
    uint64_t address = 0;
    struct bytes all = find_table(file, &address), header = all;
    if (!all.left)
        return NULL;
    struct go_table *table = g_new0(struct go_table, 1);
    bool has_offsets = bytes_u32(&header) != GO_MAGIC_1_16;
    table->address_size = has_offsets ? sizeof(uint32_t) : sizeof(uint64_t);
    table->instruction_size = bytes_u32(&header) >> 16;
    uint64_t count = bytes_u64(&header), base = 0;
    bytes_u64(&header); // the number of files
    if (has_offsets)
        base = bytes_u64(&header) ?: text_start(file, address + 3 * sizeof(uint64_t));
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

static struct record record_of(const struct go_table *table, const struct range *function)
{
    struct record record = {0};
    struct bytes bytes = from_offset(table->functions, function->value + table->address_size);
    const uint8_t *fields = bytes_take(&bytes, sizeof record);
    if (fields)
        memcpy(&record, fields, sizeof record);
    return record;
}

void go_table_symbols(const struct go_table *table, GArray *symbols)
{
    for (unsigned i = 0; i < table->ranges->len; i++) {
        const struct range *range = &g_array_index(table->ranges, struct range, i);
        struct symbol symbol = {string_at(table->names, record_of(table, range).name), range->start,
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

bool go_table_line(const struct go_table *table, uint64_t elf_addr, const char **path,
                   uint32_t *line)
{
    const struct range *function = ranges_find(table->ranges, elf_addr);
    if (!function)
        return false;
    struct record record = record_of(table, function);
    uint64_t file = value_at(table, record.files, elf_addr - function->start);
    uint32_t number = value_at(table, record.lines, elf_addr - function->start);
    struct bytes entry = from_offset(table->unit_files, (record.unit + file) * sizeof(uint32_t));
    const char *name = string_at(table->file_names, bytes_u32(&entry));
    if (entry.failed || !*name || number == UINT32_MAX)
        return false;
    *path = name;
    *line = number;
    return true;
}
