#include "symbols/protocol.h"

#include "symbols/mapped_elf.h"

void description_put(GByteArray *message, const struct module_description *description)
{
    wire_u32(message, description->id);
    wire_u32(message, description->version);
    wire_string(message, description->name);
    wire_string(message, description->path);
    wire_blob(message, description->build_id.bytes, description->build_id.size);
    wire_u8(message, description->state);
    wire_u64(message, description->written_unix_ns);
    wire_u8(message, description->has_file_offsets);
    wire_u8(message, description->asked_debuginfod);
}

struct module_description description_take(struct bytes *message)
{
    struct module_description description = {.id = bytes_u32(message)};
    description.version = bytes_u32(message);
    description.name = bytes_string(message);
    description.path = bytes_string(message);
    struct bytes id = wire_take_blob(message);
    description.build_id = build_id_from(id.at, id.left);
    description.state = bytes_u8(message);
    description.written_unix_ns = bytes_u64(message);
    description.has_file_offsets = bytes_u8(message);
    description.asked_debuginfod = bytes_u8(message);
    return description;
}

void diagnosis_put(GByteArray *message, const struct diagnosis *diagnosis)
{
    wire_u8(message, diagnosis->code);
    wire_u8(message, diagnosis->severity);
    wire_string(message, diagnosis->fix);
    wire_string(message, diagnosis->message);
}

void diagnosis_take(struct bytes *message, GPtrArray *diagnoses)
{
    enum code code = bytes_u8(message) % CODE_COUNT;
    enum severity severity = bytes_u8(message) % (SEVERITY_ERROR + 1);
    g_autofree char *fix = g_utf8_make_valid(bytes_string(message), -1);
    g_autofree char *text = g_utf8_make_valid(bytes_string(message), -1);
    diagnoses_add(diagnoses, code, severity, fix, "%s", text);
}

enum symbol_level symbol_level_of(const char *symbols_from, bool has_lines, bool has_binary)
{
    // Go's own table has lines, but none for code in other languages.
    if (has_lines && strcmp(symbols_from, "Go table") != 0)
        return LEVEL_LINES;
    if (*symbols_from)
        return strcmp(symbols_from, "dynsym") == 0 ? LEVEL_EXPORTS : LEVEL_SYMBOLS;
    return has_binary ? LEVEL_BOUNDS : LEVEL_NOTHING;
}

void report_put(GByteArray *message, const struct report *report)
{
    wire_u8(message, report->level);
    wire_u8(message, report->has_binary);
    wire_u8(message, report->lines_are_costly);
    wire_u8(message, report->has_lines);
    wire_string(message, report->symbols_from);
    wire_string(message, report->debug_file);
    wire_u32(message, report->looked_in->len);
    for (unsigned i = 0; i < report->looked_in->len; i++)
        wire_string(message, report->looked_in->pdata[i]);
    wire_u32(message, report->diagnoses->len);
    for (unsigned i = 0; i < report->diagnoses->len; i++)
        diagnosis_put(message, report->diagnoses->pdata[i]);
}

struct report report_take(struct bytes *message)
{
    struct report report = {.looked_in = g_ptr_array_new_with_free_func(g_free),
                            .diagnoses = diagnoses_new()};
    report.level = bytes_u8(message);
    report.has_binary = bytes_u8(message);
    report.lines_are_costly = bytes_u8(message);
    report.has_lines = bytes_u8(message);
    report.symbols_from = bytes_string(message);
    report.debug_file = bytes_string(message);
    for (uint32_t left = bytes_u32(message); left && !message->failed; left--)
        g_ptr_array_add(report.looked_in, g_utf8_make_valid(bytes_string(message), -1));
    for (uint32_t left = bytes_u32(message); left && !message->failed; left--)
        diagnosis_take(message, report.diagnoses);
    return report;
}

void report_clear(struct report *report)
{
    g_clear_pointer(&report->looked_in, g_ptr_array_unref);
    g_clear_pointer(&report->diagnoses, g_ptr_array_unref);
}

struct chain_encoder chain_encoder_init(GByteArray *message)
{
    return (struct chain_encoder){message, g_hash_table_new(NULL, NULL),
                                  g_hash_table_new(NULL, NULL)};
}

void chain_encoder_deinit(struct chain_encoder *encoder)
{
    g_hash_table_unref(encoder->functions);
    g_hash_table_unref(encoder->paths);
}

// True if the definition must follow.
static bool put_number(GByteArray *message, GHashTable *numbers, const void *thing)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, thing));
    bool is_new = thing && !number;
    if (is_new) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, (void *)thing, GUINT_TO_POINTER(number));
    }
    wire_u32(message, number);
    return is_new;
}

void chain_put_path(struct chain_encoder *encoder, const char *path)
{
    if (put_number(encoder->message, encoder->paths, path))
        wire_string(encoder->message, path);
}

void chain_put(struct chain_encoder *encoder, uint64_t start, uint32_t size, bool has_symbol,
               const struct chain_link *links, size_t depth)
{
    GByteArray *message = encoder->message;
    wire_u64(message, start);
    wire_u32(message, size);
    wire_u8(message, has_symbol);
    wire_u32(message, depth);
    for (const struct chain_link *link = links; link < links + depth; link++) {
        if (put_number(message, encoder->functions, link->names)) {
            wire_string(message, link->names->name);
            wire_string(message, link->names->full_name);
            chain_put_path(encoder, link->defined_in);
            wire_u32(message, link->defined_at);
        }
        chain_put_path(encoder, link->path);
        wire_u32(message, link->line);
    }
}
