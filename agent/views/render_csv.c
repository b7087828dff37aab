#include <string.h>

#include "base/text.h"
#include "views/render.h"

// A spreadsheet would run a cell that begins like a formula, so it gets a leading apostrophe.
static void append_text(GString *out, const char *text)
{
    g_autofree char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    g_autoptr(GString) cell = g_string_new(first && strchr("=+-@", first) ? "'" : "");
    g_string_append(cell, printable);
    bool quoted = strpbrk(cell->str, "\",;") != NULL;
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(out, quoted ? "\"%s\"" : "%s", cell->str);
}

static void append_cell(GString *out, const json_t *value)
{
    if (json_is_string(value)) {
        append_text(out, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | VIEW_JSON_FLAGS);
        if (json_is_array(value) || json_is_object(value))
            append_text(out, text);
        else
            g_string_append(out, text);
    }
}

static json_t *flattened(json_t *row)
{
    json_t *flat = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(row, key, value)
    {
        if (!json_is_object(value))
            json_object_set(flat, key, value);
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            g_autofree char *name = g_strconcat(key, ".", json_object_iter_key(at), NULL);
            json_object_set(flat, name, json_object_iter_value(at));
        }
    }
    return flat;
}

// With no row, the line of the fields' names.
static void append_line(GString *out, json_t *fields, const json_t *row)
{
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        if (at != json_object_iter(fields))
            g_string_append_c(out, ',');
        if (row)
            append_cell(out, json_object_get(row, json_object_iter_key(at)));
        else
            append_text(out, json_object_iter_key(at));
    }
    g_string_append_c(out, '\n');
}

void render_csv(const json_t *rows, GString *out)
{
    g_autoptr(json_t) fields = json_object();
    g_autoptr(json_t) flat = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_array_append_new(flat, flattened(json_array_get(rows, i)));
        json_object_update_missing(fields, json_array_get(flat, i));
    }
    if (json_array_size(flat))
        append_line(out, fields, NULL);
    for (size_t i = 0; i < json_array_size(flat); i++)
        append_line(out, fields, json_array_get(flat, i));
}
