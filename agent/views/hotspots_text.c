#include <string.h>

#include "views/hotspots.h"
#include "views/render.h"

// The rows with only those events that Self does not already show.
static json_t *with_other_events(const json_t *reply, const json_t *rows)
{
    json_t *copy = json_deep_copy(rows);
    const char *shown = json_string_value(json_object_get(reply, "event"));
    for (size_t i = 0; shown && i < json_array_size(copy); i++) {
        json_t *row = json_array_get(copy, i);
        json_t *events = json_object_get(row, "events");
        json_object_del(events, shown);
        json_object_del(events, "cpu-clock");
        if (json_equal(json_object_get(row, "self"), json_object_get(row, "self_s")))
            json_object_del(row, "self_s");
    }
    return copy;
}

void hotspots_print(const json_t *reply, const json_t *rows, unsigned width, GString *out)
{
    const char *given = json_string_value(json_object_get(reply, "group_by"));
    g_autofree char *title = g_strdup(given && *given ? given : "function");
    *title = g_ascii_toupper(*title);
    g_autoptr(json_t) shown = with_other_events(reply, rows);
    bool counts = json_is_integer(json_object_get(json_array_get(rows, 0), "self"));
    g_autofree char *event = render_cell(json_object_get(reply, "event"), CELL_TEXT);
    const struct column columns[] = {
        {"self", counts ? event : "Self", CELL_VALUE},
        {"self_share", "Share", CELL_SHARE},
        {"margin", "+/-", CELL_VALUE, true},
        {"total", "Total", CELL_VALUE},
        {"samples", "Samples", CELL_COUNT, true},
        {"calls", "Calls", CELL_COUNT},
        {"spin_s", "Spin", CELL_SECONDS, true},
        {"self_s", "CPU time", CELL_SECONDS},
        {"events.*", "", CELL_COUNT},
        {"pid", "PID", CELL_ID},
        {"tid", "TID", CELL_ID},
        {"name", title, CELL_TEXT},
        {strcmp(title, "Line") == 0 ? "function" : "", "Function", CELL_TEXT, true},
        {strcmp(title, "Module") == 0 ? "" : "module", "Module", CELL_TEXT},
        {0},
    };
    render_table(shown, columns, width, out);
}
