#include <math.h>
#include <string.h>

#include "base/text.h"
#include "views/render.h"

#define GAP 2
#define NARROWEST_TEXT 12
#define ROOMY_TEXT 28
// A name there has an indent before it and marks after it.
#define ROOMY_TREE 40
// One long name must not push a pipe's other columns out of sight on every row.
#define WIDEST_PADDING 100
#define DEEPEST_INDENT 40
#define LONGEST_WORD 160

static char *with_separators(double number)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.0f", number);
    for (gssize at = (gssize)text->len - 3; at > (number < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

char *render_cell(const json_t *value, enum cell_kind kind)
{
    double number = json_number_value(value);
    if (json_is_string(value))
        return text_printable(json_string_value(value));
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "yes" : "no");
    if (!json_is_number(value))
        return g_strdup("");
    switch (kind == CELL_VALUE ? (json_is_integer(value) ? CELL_COUNT : CELL_SECONDS) : kind) {
    case CELL_COUNT:
        return with_separators(number);
    case CELL_SECONDS:
        return g_strdup_printf("%.3fs", number);
    case CELL_SHARE:
        return g_strdup_printf("%.1f%%", number * 100);
    case CELL_BYTES: {
        g_autofree char *size = g_format_size((guint64)CLAMP(number, 0, 0x1p62));
        g_auto(GStrv) words = g_strsplit(size, "\u00a0", -1);
        return g_strjoinv(" ", words);
    }
    case CELL_NUMBER:
        return fabs(number) >= 1000 ? with_separators(number) : g_strdup_printf("%.3g", number);
    default:
        return g_strdup_printf("%.0f", number);
    }
}

static unsigned character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + !!g_unichar_iswide(character);
}

static unsigned text_width(const char *text)
{
    unsigned width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

// Takes from the middle, since both ends of a name tell it from others. A path keeps its end, and a
// tree's row its indent.
static char *shortened(const char *text, unsigned width)
{
    unsigned whole = text_width(text);
    if (whole <= width)
        return g_strdup(text);
    unsigned kept = width - 2;
    unsigned indent = MIN(strspn(text, " "), kept);
    unsigned tail_width = text[indent] == '/' ? kept - indent : (kept - indent) / 3;
    const char *head_end = text;
    unsigned passed = 0;
    for (; passed + character_width(head_end) <= kept - tail_width;
         head_end = g_utf8_next_char(head_end))
        passed += character_width(head_end);
    const char *tail = head_end;
    for (; whole - passed > tail_width; tail = g_utf8_next_char(tail))
        passed += character_width(tail);
    return g_strdup_printf("%.*s..%s", (int)(head_end - text), text, tail);
}

struct laid_column {
    const struct column *column;
    GPtrArray *cells; // the title first
    unsigned width;
};

static bool is_text(const struct column *column)
{
    return column->kind == CELL_TEXT || column->kind == CELL_TREE;
}

static void laid_column_clear(void *laid)
{
    g_ptr_array_unref(((struct laid_column *)laid)->cells);
}

static char *tree_cell(const json_t *row, const char *text, unsigned width)
{
    json_int_t depth = json_integer_value(json_object_get(row, "depth"));
    json_int_t deepest = width ? MIN(width / 4, DEEPEST_INDENT) : DEEPEST_INDENT;
    g_autofree char *level = depth > deepest ? g_strdup_printf("%lld: ", depth) : g_strdup("");
    return g_strdup_printf("%*s%s%s%s%s", (int)CLAMP(depth, 0, deepest), "", level, text,
                           json_is_true(json_object_get(row, "inlined")) ? " [inlined]" : "",
                           json_is_true(json_object_get(row, "more")) ? " +" : "");
}

// `field` picks from the object that the column's key names.
static void lay_column(GArray *laid, const json_t *rows, const struct column *column,
                       const char *field, unsigned width)
{
    g_autofree char *key = g_strndup(column->key, strlen(column->key) - (field ? 2 : 0));
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, text_printable(field ? field : column->title));
    unsigned widest = text_width(cells->pdata[0]);
    bool has_values = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        value = field ? json_object_get(value, field) : value;
        g_autofree char *cell = render_cell(value, column->kind);
        has_values |=
            *cell && !(column->optional && json_is_number(value) && json_number_value(value) == 0);
        g_ptr_array_add(cells, column->kind == CELL_TREE
                                   ? tree_cell(json_array_get(rows, i), cell, width)
                                   : g_steal_pointer(&cell));
        widest = MAX(widest, text_width(cells->pdata[i + 1]));
    }
    if (has_values)
        g_array_append_vals(laid, &(struct laid_column){column, g_steal_pointer(&cells), widest},
                            1);
}

static GArray *lay_columns(const json_t *rows, const struct column *columns, unsigned width)
{
    GArray *laid = g_array_new(FALSE, FALSE, sizeof(struct laid_column));
    g_array_set_clear_func(laid, laid_column_clear);
    for (const struct column *column = columns; column->key; column++) {
        if (!g_str_has_suffix(column->key, ".*")) {
            lay_column(laid, rows, column, NULL, width);
            continue;
        }
        json_t *fields =
            json_object_getn(json_array_get(rows, 0), column->key, strlen(column->key) - 2);
        for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
            lay_column(laid, rows, column, json_object_iter_key(at), width);
    }
    return laid;
}

// The table's width if no text is wider than `cap`.
static unsigned table_width(const GArray *laid, unsigned cap)
{
    unsigned width = 0;
    for (unsigned i = 0; i < laid->len; i++) {
        const struct laid_column *each = &g_array_index(laid, struct laid_column, i);
        width += (i ? GAP : 0) + (is_text(each->column) ? MIN(each->width, cap) : each->width);
    }
    return width;
}

// Drops optional columns from the right until names have room, and gives the widest that text may
// be.
static unsigned fit(GArray *laid, unsigned width)
{
    unsigned roomy = ROOMY_TEXT;
    for (unsigned i = 0; i < laid->len; i++)
        if (g_array_index(laid, struct laid_column, i).column->kind == CELL_TREE)
            roomy = ROOMY_TREE;
    for (unsigned i = laid->len; i-- > 0;) {
        const struct column *column = g_array_index(laid, struct laid_column, i).column;
        if (column->optional && table_width(laid, roomy) > width)
            g_array_remove_index(laid, i);
    }
    unsigned cap = width;
    while (cap > NARROWEST_TEXT && table_width(laid, cap) > width)
        cap--;
    while (laid->len > 1 && table_width(laid, cap) > width)
        g_array_set_size(laid, laid->len - 1);
    return MAX(cap, NARROWEST_TEXT);
}

void render_table(const json_t *rows, const struct column *columns, unsigned width, GString *out)
{
    g_autoptr(GArray) laid = lay_columns(rows, columns, width);
    unsigned cap = width ? fit(laid, width) : WIDEST_PADDING;
    for (size_t line = 0; laid->len && line <= json_array_size(rows); line++) {
        for (unsigned i = 0; i < laid->len; i++) {
            const struct laid_column *each = &g_array_index(laid, struct laid_column, i);
            bool left = is_text(each->column);
            g_autofree char *cell =
                shortened(each->cells->pdata[line], width && left ? cap : UINT_MAX);
            int padding =
                MAX((int)(left ? MIN(each->width, cap) : each->width) - (int)text_width(cell), 0);
            g_string_append_printf(out, "%*s%s%*s", (i ? GAP : 0) + (left ? 0 : padding), "", cell,
                                   left ? padding : 0, "");
        }
        while (out->len && out->str[out->len - 1] == ' ')
            g_string_truncate(out, out->len - 1);
        g_string_append_c(out, '\n');
    }
}

// A word that is only somewhat too long is left whole, since it may be a path to copy.
void render_paragraph(const char *lead, const char *text, unsigned width, GString *out)
{
    g_autofree char *printable = text_printable(text ? text : "");
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    unsigned indent = text_width(lead);
    unsigned column = indent;
    g_string_append(out, lead);
    for (char **given = words; *given; given++) {
        bool overlong = width && text_width(*given) > LONGEST_WORD;
        g_autofree char *word =
            shortened(*given, overlong ? MAX(width, indent + NARROWEST_TEXT) - indent : UINT_MAX);
        if (given > words && width && column + 1 + text_width(word) > width) {
            g_string_append_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (given > words) {
            g_string_append_c(out, ' ');
            column++;
        }
        g_string_append(out, word);
        column += text_width(word);
    }
    g_string_append_c(out, '\n');
}

void render_rewrap(GString *text, unsigned width)
{
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    g_string_truncate(text, 0);
    for (char **line = lines; *line && (**line || line[1]); line++) {
        g_autofree char *lead = g_strnfill(strspn(*line, " "), ' ');
        render_paragraph(lead, *line + strlen(lead), width, text);
    }
}

void render_diagnoses(const json_t *diagnostics, unsigned width, GString *out)
{
    for (size_t i = 0; i < json_array_size(diagnostics); i++) {
        const json_t *diagnosis = json_array_get(diagnostics, i);
        g_autofree char *severity = render_cell(json_object_get(diagnosis, "severity"), CELL_TEXT);
        g_autofree char *code = render_cell(json_object_get(diagnosis, "code"), CELL_TEXT);
        g_string_append_printf(out, "%s%s: %s\n", out->len ? "\n" : "", severity, code);
        render_paragraph("  ", json_string_value(json_object_get(diagnosis, "message")), width,
                         out);
        render_paragraph("  fix: ", json_string_value(json_object_get(diagnosis, "fix")), width,
                         out);
    }
}
