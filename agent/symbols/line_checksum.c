#include "symbols/line_checksum.h"

#include <dwarf.h>

#include "base/leb128.h"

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

bool line_checksum(struct bytes table, uint64_t file_number, uint8_t checksum[MD5_SIZE])
{
    size_t offset_size = bytes_u32(&table) == DWARF3_LENGTH_64_BIT ? 8 : 4;
    bytes_take(&table, offset_size == 8 ? 8 : 0);
    if (bytes_u16(&table) != 5)
        return false;
    // Two sizes, the header's length, and five settings of the line program.
    bytes_take(&table, 2 + offset_size + 5);
    uint8_t opcode_base = bytes_u8(&table);
    bytes_take(&table, opcode_base - UINT64_C(1));
    read_entries(&table, offset_size, UINT64_MAX);
    const uint8_t *found = read_entries(&table, offset_size, file_number);
    // Assemblers write zeros for a file whose checksum they do not know.
    return found && memcmp(found, (uint8_t[MD5_SIZE]){0}, MD5_SIZE) != 0 &&
           memcpy(checksum, found, MD5_SIZE);
}
