// Lines of `ROOT;...;LEAF COUNT`. Nothing marks a first field as a process, so all are frames.
#include "base/text.h"
#include "import/importer.h"

#define LONGEST_LINE (16U << 20)
#define LARGEST_UTF16_FILE (256U << 20)
#define CHUNK_BYTES 65536
#define KERNEL_MARK "_[k]"
#define FORM "write each line as 'main;parse;read 12': frames from the root, and a whole count"

struct folded {
    struct import *import;
    GHashTable *location_of_name;
    GArray *counts; // of uint64_t, by stack id
    GString *line;
    uint64_t line_number;
    bool after_carriage_return;
};

static uint32_t location_of(struct folded *folded, const char *field)
{
    uint32_t location = GPOINTER_TO_UINT(g_hash_table_lookup(folded->location_of_name, field));
    if (location)
        return location;
    struct result_writer *writer = folded->import->writer;
    bool in_kernel = g_str_has_suffix(field, KERNEL_MARK) && !g_str_equal(field, KERNEL_MARK);
    g_autofree char *name = g_strndup(field, strlen(field) - (in_kernel ? strlen(KERNEL_MARK) : 0));
    uint32_t module = result_writer_module(
        writer, in_kernel ? RESULT__MODULE_KIND__KERNEL : RESULT__MODULE_KIND__NATIVE,
        in_kernel ? "[kernel]" : "[imported]", "", NULL, 0);
    struct result_line line = {
        result_writer_function(writer, &(struct result_function){module, name})};
    location = result_writer_location(writer, module, line.function_id);
    result_writer_symbols(writer, location, &line, 1);
    g_hash_table_insert(folded->location_of_name, g_strdup(field), GUINT_TO_POINTER(location));
    return location;
}

static uint32_t stack_of(struct folded *folded, char *frames)
{
    uint32_t stack = 0;
    for (char *field; (field = strsep(&frames, ";"));) {
        if (!*g_strstrip(field) || (!stack && (stack = import_root_named(field))))
            continue;
        stack = result_writer_stack(folded->import->writer, stack ? stack : STACK_ROOT_WHOLE,
                                    location_of(folded, field));
    }
    return stack ? stack : STACK_ROOT_NO_USER;
}

// Some tools print every count as a real number.
static bool parse_count(const char *text, uint64_t *count)
{
    size_t digits = strspn(text, "0123456789");
    const char *rest = text + digits;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    *count = g_ascii_strtoull(text, NULL, 10);
    return digits > 0 && !*rest;
}

static struct error *bad_line(const struct folded *folded, const char *last_word)
{
    g_autofree char *start = g_strndup(last_word, 40);
    g_autofree char *shown = text_printable(start);
    const char *fix = folded->import->status.samples ? FORM
                                                     : FORM
                          "; or import a perf.data or pprof file instead";
    return error_new(CODE_BAD_INPUT, fix,
                     "%s, line %" G_GUINT64_FORMAT ": it ends in '%s', not in a space and a count",
                     folded->import->name, folded->line_number, shown);
}

static struct error *take_line(struct folded *folded)
{
    struct import *import = folded->import;
    char *line = folded->line->str;
    if (strlen(line) < folded->line->len)
        return error_new(CODE_BAD_INPUT, FORM, "%s, line %" G_GUINT64_FORMAT ": it is not text",
                         import->name, folded->line_number);
    // On any line, because files get joined.
    line += g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0;
    if (!*g_strchomp(line) || g_str_has_prefix(line, "# "))
        return NULL;
    char *word = line + strlen(line);
    while (word > line && !g_ascii_isspace(word[-1]))
        word--;
    uint64_t count = 0;
    if (word == line || !parse_count(word, &count))
        return *line == '#' ? NULL : bad_line(folded, word);
    if (count > IMPORT_LARGEST_SUM - import->status.samples)
        return error_new(CODE_TOO_LARGE, "divide all counts by a constant",
                         "%s, line %" G_GUINT64_FORMAT ": the counts add up to more than 2^53",
                         import->name, folded->line_number);
    if (!count)
        return NULL;
    *word = '\0';
    uint32_t stack = stack_of(folded, line);
    if (stack >= folded->counts->len)
        g_array_set_size(folded->counts, stack + 1);
    g_array_index(folded->counts, uint64_t, stack) += count;
    import->status.samples += count;
    return NULL;
}

static struct error *take_text(struct folded *folded, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        g_string_append_len(folded->line, text, stop - text);
        if (folded->line->len > LONGEST_LINE)
            return error_new(CODE_TOO_LARGE, FORM,
                             "%s, line %" G_GUINT64_FORMAT ": it is longer than %u MiB",
                             folded->import->name, folded->line_number, LONGEST_LINE >> 20);
        if (stop == end)
            break;
        bool ends_pair = *stop == '\n' && folded->after_carriage_return && !folded->line->len;
        folded->after_carriage_return = *stop == '\r';
        TRY(take_line(folded));
        g_string_truncate(folded->line, 0);
        folded->line_number += !ends_pair;
        text = stop + 1;
    }
    return NULL;
}

// As PowerShell's `>` writes it.
static struct error *take_utf16(struct folded *folded)
{
    g_autoptr(GByteArray) bytes = NULL;
    TRY(import_read_all(folded->import, LARGEST_UTF16_FILE, &bytes));
    size_t size = 0;
    g_autofree char *text =
        g_convert((char *)bytes->data, bytes->len, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (!text)
        return error_new(CODE_BAD_INPUT, "save it as UTF-8", "%s is neither UTF-8 nor UTF-16",
                         folded->import->name);
    return take_text(folded, text, size);
}

static struct error *take_input(struct folded *folded)
{
    int first = gzungetc(gzgetc(folded->import->input), folded->import->input);
    if (first >= 0xfe)
        TRY(take_utf16(folded));
    char chunk[CHUNK_BYTES];
    for (size_t size; (size = import_read(folded->import, chunk, sizeof chunk));)
        TRY(take_text(folded, chunk, size));
    TRY(import_check_input(folded->import));
    return take_line(folded);
}

struct error *folded_import(struct import *import)
{
    Result__Event event = RESULT__EVENT__INIT;
    event.id = 1;
    event.name = "samples";
    event.period = 1;
    event.sampled = true;
    import->recording.lacks_time = import->recording.lacks_threads = true;
    import->recording.lacks_cpus = true;
    import_write_header(import, &event, 1);
    import_write_thread(import, 1, 0, 0, "", "");

    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    TRY(take_input(&(struct folded){import, locations, counts, line, .line_number = 1}));

    struct result_sample sample = {.event_id = 1, .thread_id = 1};
    for (; sample.stack_id < counts->len; sample.stack_id++) {
        sample.period = sample.count = g_array_index(counts, uint64_t, sample.stack_id);
        if (sample.count)
            result_writer_sample(import->writer, &sample);
    }
    return NULL;
}
