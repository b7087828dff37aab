#include "symbols/line_table.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "symbols/ranges.h"

struct line_table {
    GPtrArray *sequences; // GArray of struct line_row
    GArray *ranges;       // the values index `sequences`
};

struct header {
    size_t offset_size;
    uint16_t version;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; // by opcode, from 1
    struct bytes files, program;
};

static bool read_header(struct bytes bytes, struct header *header)
{
    uint64_t length = bytes_u32(&bytes);
    header->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
    length = header->offset_size == 8 ? bytes_u64(&bytes) : length;
    bytes.left = MIN(bytes.left, length);
    header->version = bytes_u16(&bytes);
    bytes_take(&bytes, header->version >= 5 ? 2 : 0); // the sizes of addresses and segments
    uint64_t header_length = bytes_unsigned(&bytes, header->offset_size);
    header->program = bytes;
    bytes_take(&header->program, header_length);
    header->instruction_size = bytes_u8(&bytes);
    bytes_take(&bytes, header->version >= 4 ? 2 : 1); // settings that do not bear on lines
    header->line_base = (int8_t)bytes_u8(&bytes);
    header->line_range = bytes_u8(&bytes);
    header->opcode_base = bytes_u8(&bytes);
    header->operand_counts = bytes_take(&bytes, header->opcode_base - UINT64_C(1));
    header->files = bytes;
    return !bytes.failed && header->line_range;
}

enum effect { NO_ROW, ADDS_ROW, ENDS_SEQUENCE };

static enum effect run_extended(struct bytes *program, struct line_row *row)
{
    uint64_t size = bytes_uleb128(program);
    const uint8_t *operation = bytes_take(program, size);
    if (!operation || !size)
        return NO_ROW;
    struct bytes operand = bytes_of(operation + 1, size - 1);
    if (*operation == DW_LNE_set_address)
        row->address = bytes_unsigned(&operand, MIN(operand.left, sizeof row->address));
    return *operation == DW_LNE_end_sequence ? ENDS_SEQUENCE : NO_ROW;
}

static enum effect run_one(struct header *header, struct line_row *row)
{
    struct bytes *program = &header->program;
    unsigned opcode = bytes_u8(program);
    uint64_t step = header->instruction_size;
    if (opcode >= header->opcode_base) {
        row->address += (opcode - header->opcode_base) / header->line_range * step;
        row->line += header->line_base + (opcode - header->opcode_base) % header->line_range;
        return ADDS_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(program, row);
    case DW_LNS_copy:
        return ADDS_ROW;
    case DW_LNS_advance_pc:
        row->address += bytes_uleb128(program) * step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)bytes_sleb128(program);
        break;
    case DW_LNS_set_file:
        row->file_number = bytes_uleb128(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (UINT8_MAX - header->opcode_base) / header->line_range * step;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += bytes_u16(program);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            bytes_uleb128(program);
    }
    return NO_ROW;
}

static void read_sequence(struct header *header, uint64_t lowest_code, struct line_table *table)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct line_row));
    struct line_row row = {.file_number = 1, .line = 1};
    for (enum effect effect = NO_ROW; effect != ENDS_SEQUENCE; effect = run_one(header, &row)) {
        if (header->program.failed)
            return;
        if (effect == ADDS_ROW)
            g_array_append_val(rows, row);
    }
    if (!rows->len || g_array_index(rows, struct line_row, 0).address < lowest_code)
        return;
    ranges_add(table->ranges, g_array_index(rows, struct line_row, 0).address, row.address,
               table->sequences->len);
    g_ptr_array_add(table->sequences, g_steal_pointer(&rows));
}

struct line_table *line_table_read(struct bytes bytes, uint64_t lowest_code)
{
    struct line_table *table = g_new(struct line_table, 1);
    *table = (struct line_table){g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                 ranges_new()};
    struct header header;
    if (read_header(bytes, &header))
        while (header.program.left && !header.program.failed)
            read_sequence(&header, lowest_code, table);
    ranges_sort(table->ranges);
    return table;
}

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->sequences);
    g_array_unref(table->ranges);
    g_free(table);
}

static int64_t lines_from(const GArray *rows, uint32_t line)
{
    int64_t after = (int64_t)g_array_index(rows, struct line_row, 0).line - line;
    // A function's code does not start above its heading.
    return after < 0 ? UINT32_MAX - after : after;
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_addr,
                                       uint32_t defined_at)
{
    const struct range *range = ranges_find(table->ranges, elf_addr);
    if (!range)
        return NULL;
    const GArray *rows = table->sequences->pdata[range->value];
    while ((range = ranges_previous_twin(table->ranges, range)))
        if (lines_from(table->sequences->pdata[range->value], defined_at) <
            lines_from(rows, defined_at))
            rows = table->sequences->pdata[range->value];
    const struct line_row *last_started = (const struct line_row *)rows->data;
    for (size_t count = rows->len; count > 1; count -= count / 2)
        if (last_started[count / 2].address <= elf_addr)
            last_started += count / 2;
    return last_started;
}

static const uint8_t *take_value(struct bytes *table, uint64_t form, size_t offset_size)
{
    const uint8_t *start = table->at;
    if (form == DW_FORM_string)
        bytes_string(table);
    else if (form == DW_FORM_udata)
        bytes_uleb128(table);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        bytes_take(table, offset_size);
    else if (form == DW_FORM_data1)
        bytes_u8(table);
    else if (form == DW_FORM_data2)
        bytes_u16(table);
    else
        bytes_take(table, form == DW_FORM_data16 ? MD5_SIZE : UINT64_MAX);
    return start;
}

// Reads a list of folders or files as far as entry `wanted`, and gives its checksum or NULL.
static const uint8_t *read_entries(struct bytes *table, size_t offset_size, uint64_t wanted)
{
    unsigned field_count = bytes_u8(table);
    struct bytes fields = *table;
    for (unsigned i = 0; i < 2 * field_count; i++)
        bytes_uleb128(table);
    uint64_t count = bytes_uleb128(table);
    for (uint64_t entry = 0; entry < count && field_count && !table->failed; entry++) {
        struct bytes field = fields;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = bytes_uleb128(&field), form = bytes_uleb128(&field);
            const uint8_t *value = take_value(table, form, offset_size);
            if (entry == wanted && content == DW_LNCT_MD5 && form == DW_FORM_data16)
                return table->failed ? NULL : value;
        }
    }
    return NULL;
}

bool line_table_checksum(struct bytes bytes, uint64_t file_number, uint8_t checksum[MD5_SIZE])
{
    struct header header;
    if (!read_header(bytes, &header) || header.version != 5)
        return false;
    read_entries(&header.files, header.offset_size, UINT64_MAX);
    const uint8_t *found = read_entries(&header.files, header.offset_size, file_number);
    // Assemblers write zeros for a file whose checksum they do not know.
    return found && memcmp(found, (uint8_t[MD5_SIZE]){0}, MD5_SIZE) != 0 &&
           memcpy(checksum, found, MD5_SIZE);
}
