#include "symbols/dwarf_package.h"

#include <sys/mman.h>

#include "base/cleanup.h"
#include "symbols/dwarf_file.h"

#define LARGEST_STRINGS (1U << 30)

enum { INFO, ABBREVIATIONS, RANGES, STRING_OFFSETS, STRINGS, PART_COUNT };

static const struct {
    const char *name;
    uint32_t column; // its number in the index
} part_kinds[PART_COUNT] = {
    {"info.dwo", 1}, {"abbrev.dwo", 3}, {"rnglists.dwo", 8}, {"str_offsets.dwo", 6}, {"str.dwo"},
};

struct unit_index {
    uint32_t version, column_count;
    struct bytes columns, offsets, sizes; // the last two start at the unit's row
};

static bool find_unit(const struct mapped_elf *package, uint64_t unit_id, struct unit_index *index)
{
    struct bytes table = mapped_elf_section(package, ".debug_cu_index", NULL);
    index->version = bytes_u32(&table);
    index->column_count = bytes_u32(&table);
    uint64_t unit_count = bytes_u32(&table), slot_count = bytes_u32(&table), row = 0;
    struct bytes ids = table;
    bytes_take_array(&table, slot_count, sizeof(uint64_t));
    for (uint64_t slot = 0; slot < slot_count && !table.failed; slot++) {
        uint32_t number = bytes_u32(&table);
        if (bytes_u64(&ids) == unit_id && number)
            row = number;
    }
    size_t row_size = index->column_count * sizeof(uint32_t);
    index->columns = index->offsets = index->sizes = table;
    bytes_take_array(&index->offsets, row, row_size);
    return bytes_take_array(&index->sizes, unit_count + row, row_size) && row;
}

static struct bytes part_of(const struct mapped_elf *package, struct unit_index index, size_t part)
{
    g_autofree char *name = g_strconcat(".debug_", part_kinds[part].name, NULL);
    struct bytes section = mapped_elf_section(package, name, NULL);
    for (uint32_t i = 0; i < index.column_count && !index.sizes.failed; i++) {
        uint32_t offset = bytes_u32(&index.offsets), size = bytes_u32(&index.sizes);
        if (bytes_u32(&index.columns) == part_kinds[part].column && bytes_take(&section, offset))
            return bytes_of(section.at, MIN(size, section.left));
    }
    return part == STRINGS ? section : bytes_of(NULL, 0);
}

// All units share the strings, which are too many to copy for each.
static void keep_own_strings(struct dwarf_section *parts, size_t header_size, GByteArray *offsets,
                             GByteArray *strings)
{
    struct bytes table = parts[STRING_OFFSETS].bytes;
    const uint8_t *header = bytes_take(&table, header_size);
    g_byte_array_append(offsets, header, header ? header_size : 0);
    while (table.left >= sizeof(uint32_t) && !table.failed && strings->len < LARGEST_STRINGS) {
        struct bytes string = parts[STRINGS].bytes;
        bytes_take(&string, bytes_u32(&table));
        const char *text = bytes_string(&string);
        g_byte_array_append(offsets, (const uint8_t *)&strings->len, sizeof(uint32_t));
        g_byte_array_append(strings, (const uint8_t *)text, strlen(text) + 1);
    }
    parts[STRING_OFFSETS].bytes = bytes_of(offsets->data, offsets->len);
    parts[STRINGS].bytes = bytes_of(strings->data, strings->len);
}

int dwarf_package_extract(const struct mapped_elf *package, uint64_t unit_id)
{
    struct unit_index index;
    if (!find_unit(package, unit_id, &index))
        return -1;
    struct dwarf_section parts[PART_COUNT];
    for (size_t i = 0; i < PART_COUNT; i++)
        parts[i] = (struct dwarf_section){part_kinds[i].name, .bytes = part_of(package, index, i)};
    g_autoptr(GByteArray) offsets = g_byte_array_new(), strings = g_byte_array_new();
    keep_own_strings(parts, index.version == 5 ? 2 * sizeof(uint32_t) : 0, offsets, strings);
    for (size_t i = 0; i < PART_COUNT; i++)
        parts[i].size = parts[i].bytes.left;

    g_autoptr(GBytes) image = dwarf_image_build(package->header.e_machine, parts, PART_COUNT);
    AUTO_FD int fd = image ? memfd_create("unit.dwo", MFD_CLOEXEC) : -1;
    if (fd < 0 || write(fd, g_bytes_get_data(image, NULL), g_bytes_get_size(image)) < 0)
        return -1;
    return g_steal_fd(&fd);
}
