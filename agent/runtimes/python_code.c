#include "runtimes/python_code.h"

#include "runtimes/python_abi.h"

enum { CODE_UNIT_BYTES = 2, ENTRY_START = 0x80, VARINT_MORE = 0x40, VARINT_BITS = 6 };
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

static struct bytes take_part(struct bytes *bytes, size_t size)
{
    const uint8_t *start = bytes_take(bytes, (size + 7) & ~(size_t)7);
    return bytes_of(start, start ? size : 0);
}

// CPython keeps every character of a string at the width of its widest.
static char *read_text(struct bytes characters, unsigned width)
{
    GString *text = g_string_new(NULL);
    while (width && width <= sizeof(gunichar) && characters.left >= width) {
        gunichar character = bytes_unsigned(&characters, width);
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

struct python_function *python_function_read(struct bytes *bytes)
{
    struct python_code code;
    const uint8_t *header = bytes_take(bytes, sizeof code);
    if (!header)
        return NULL;
    memcpy(&code, header, sizeof code);
    struct bytes name = take_part(bytes, code.name_size);
    struct bytes file = take_part(bytes, code.file_size);
    struct bytes lines = take_part(bytes, code.line_table_size);
    if (bytes->failed)
        return NULL;
    struct python_function *function = g_new0(struct python_function, 1);
    function->function.name =
        name.left ? read_text(name, code.name_width) : g_strdup(UNNAMED_FUNCTION);
    function->function.path = read_text(file, code.file_width);
    function->function.first_line = MAX(code.first_line, 0);
    function->line_table = g_bytes_new(lines.at, lines.left);
    function->result_addrs = g_hash_table_new(NULL, NULL);
    return function;
}

void python_function_free(void *data)
{
    struct python_function *function = data;
    managed_function_clear(&function->function);
    g_bytes_unref(function->line_table);
    g_hash_table_unref(function->result_addrs);
    g_free(function);
}

static uint32_t read_signed_varint(struct bytes *table)
{
    uint32_t value = 0;
    uint8_t byte = VARINT_MORE;
    for (unsigned shift = 0; byte & VARINT_MORE && shift < 32; shift += VARINT_BITS) {
        byte = bytes_u8(table);
        value |= (uint32_t)(byte & (VARINT_MORE - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

// The table's format is described in Objects/locations.md of CPython's source.
uint32_t python_function_line(const struct python_function *function, int32_t instruction_offset)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(function->line_table, &size);
    struct bytes table = bytes_of(data, size);
    uint32_t line = function->function.first_line;
    for (int32_t covered = 0; table.left;) {
        uint8_t first = bytes_u8(&table);
        if (!(first & ENTRY_START))
            continue;
        unsigned form = first >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed_varint(&table);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        covered += ((first & 7) + 1) * CODE_UNIT_BYTES;
        if (table.failed || instruction_offset < covered)
            return table.failed || form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}
