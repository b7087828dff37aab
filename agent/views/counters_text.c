// The counters view, and the summary's part of it, as text.
#include "views/counters_parts.h"

#include "base/text.h"
#include "views/render.h"

#define MOST_MOMENTS 12

static const struct column total_columns[] = {
    {"event", "Event", CELL_TEXT},
    {"count", "Count", CELL_COUNT},
    {"per_s", "Per CPU second", CELL_COUNT},
    {"counted_share", "Counted", CELL_SHARE},
    {"samples", "Samples", CELL_COUNT, .optional = true},
    {"note", "", CELL_TEXT},
    {0},
};

static const struct column load_columns[] = {
    {"source", "Loads served by", CELL_TEXT},
    {"samples", "Samples", CELL_COUNT},
    {"share", "Share", CELL_SHARE},
    {"mean_latency", "Mean cycles", CELL_NUMBER},
    {0},
};

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static json_t *format_metric(const json_t *value, const char *unit)
{
    double number = json_number_value(value);
    if (!json_is_number(value))
        return json_null();
    if (g_str_equal(unit, "share"))
        return json_sprintf("%.1f%%", 100 * number);
    if (g_str_equal(unit, "hz"))
        return json_sprintf("%.2f GHz", number / 1e9);
    return json_sprintf(g_str_equal(unit, "per-second") ? "%.0f" : "%.2f", number);
}

static void print_totals(const json_t *counters, unsigned width, GString *out)
{
    g_autoptr(json_t) rows = json_deep_copy(json_object_get(counters, "rows"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "per_s",
                            json_is_number(json_object_get(row, "per_s"))
                                ? json_integer((json_int_t)MIN(
                                      json_number_value(json_object_get(row, "per_s")), 9e18))
                                : json_null());
        if (json_is_true(json_object_get(row, "estimated")))
            json_object_set_new(row, "note", json_string("from samples"));
    }
    render_table(rows, total_columns, width, out);
}

// Metrics that are absent for one reason share a line.
static void print_absent(const json_t *metrics, GString *out)
{
    g_autoptr(json_t) by_reason = json_object();
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *reason = text_at(metric, "reason");
        const char *names = text_at(by_reason, reason);
        if (*reason)
            json_object_set_new(
                by_reason, reason,
                json_sprintf("%s%s%s", names, *names ? ", " : "", text_at(metric, "name")));
    }
    const char *reason = NULL;
    json_t *names = NULL;
    json_object_foreach(by_reason, reason, names)
    {
        g_autofree char *printable = text_printable(reason);
        g_string_append_printf(out, "\nAbsent (%s):\n  %s\n", printable, json_string_value(names));
    }
}

static void print_metrics(const json_t *metrics, bool explain_all, GString *out)
{
    const char *gap = "\n";
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *unit = text_at(metric, "unit");
        g_autoptr(json_t) value = format_metric(json_object_get(metric, "value"), unit);
        bool poor = json_is_true(json_object_get(metric, "poor"));
        if (json_is_null(value))
            continue;
        g_string_append_printf(out, "%s%-27s %9s%s%s\n", gap, text_at(metric, "title"),
                               json_string_value(value),
                               g_str_has_prefix(unit, "per-1000") ? " per 1000 instructions" : "",
                               poor ? "  POOR" : "");
        if (poor || explain_all)
            g_string_append_printf(out, "  %s\n", text_at(metric, "meaning"));
        gap = "";
    }
}

// A table of `rows`, whose `metrics` become columns after those given.
static void print_with_metrics(json_t *rows, const struct column *first, size_t first_count,
                               unsigned width, GString *out)
{
    g_autoptr(GArray) columns = g_array_new(TRUE, TRUE, sizeof(struct column));
    g_array_append_vals(columns, first, first_count);
    for (const struct derived_metric *metric = derived_metrics; metric->name; metric++) {
        struct column column = {metric->name, metric->name, CELL_TEXT};
        g_array_append_val(columns, column);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *row = json_array_get(rows, i);
            const json_t *value = json_object_get(json_object_get(row, "metrics"), metric->name);
            g_autoptr(json_t) text = format_metric(value, metric->unit);
            bool poor = metric_is_poor(metric, json_number_value(value));
            if (json_is_string(text))
                json_object_set_new(row, metric->name,
                                    json_sprintf("%s%s", json_string_value(text), poor ? "!" : ""));
        }
    }
    g_string_append_c(out, '\n');
    render_table(rows, (const struct column *)columns->data, width, out);
}

static void print_functions(const json_t *reply, unsigned width, GString *out)
{
    static const struct column first[] = {
        {"function", "Function", CELL_TEXT},
        {"self_s", "Self", CELL_SECONDS},
        {"events.*", "", CELL_COUNT, .optional = true},
    };
    g_autoptr(json_t) rows = json_deep_copy(json_object_get(reply, "functions"));
    if (json_object_size(json_object_get(json_array_get(rows, 0), "events")) > 1)
        print_with_metrics(rows, first, G_N_ELEMENTS(first), width, out);
}

static void print_series(const json_t *series, unsigned width, GString *out)
{
    static const struct column first[] = {
        {"time_s", "At", CELL_SECONDS},
        {"resident_bytes", "Resident", CELL_BYTES},
        {"page_faults_per_s", "Faults a second", CELL_COUNT},
    };
    const json_t *times = json_object_get(series, "time_s");
    json_t *metrics = json_object_get(series, "metrics");
    g_autoptr(json_t) rows = json_array();
    size_t step = 1 + json_array_size(times) / (MOST_MOMENTS + 1);
    for (size_t i = 0; json_object_size(metrics) && i < json_array_size(times); i += step) {
        json_t *row = json_object();
        const char *name = NULL;
        json_t *values = NULL;
        json_object_foreach(metrics, name, values)
        {
            json_object_set(row, name, json_array_get(values, i));
        }
        json_object_set_new(row, "metrics", json_copy(row));
        json_object_set(row, "time_s", json_array_get(times, i));
        json_array_append_new(rows, row);
    }
    if (json_array_size(rows) > 1)
        print_with_metrics(rows, first, G_N_ELEMENTS(first), width, out);
}

void counters_print_view(const json_t *reply, unsigned width, GString *out)
{
    print_totals(reply, width, out);
    print_metrics(json_object_get(reply, "metrics"), true, out);
    print_absent(json_object_get(reply, "metrics"), out);
    print_functions(reply, width, out);
    if (json_array_size(json_object_get(reply, "loads"))) {
        g_string_append_c(out, '\n');
        render_table(json_object_get(reply, "loads"), load_columns, width, out);
    }
    print_series(json_object_get(reply, "series"), width, out);
}

void counters_print(const json_t *summary, unsigned width, GString *out)
{
    const json_t *counters = json_object_get(summary, "counters");
    const json_t *rows = json_object_get(counters, "rows");
    // Events come first, and have periods. With one alone, the summary has said it all.
    if (!json_is_integer(json_object_get(json_array_get(rows, 1), "period")))
        return;
    g_string_append(out, "\nCounters\n");
    print_totals(counters, width, out);
    print_metrics(json_object_get(counters, "metrics"), false, out);
}
