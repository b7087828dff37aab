#include "views/timeline_text.h"

#include <math.h>

#include "views/render.h"
#include "views/reply.h"

// What the columns before the strip take.
#define LABELS_WIDTH 28
#define NARROWEST_STRIP 12

static const char shades[] = "_.:-=+*#";

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static double peak_of(const json_t *steps)
{
    double peak = 0;
    for (size_t i = 0; i < json_array_size(steps); i++)
        peak = MAX(peak, json_number_value(json_array_get(steps, i)));
    return peak;
}

static json_t *strip_of(const json_t *steps, size_t length, double full)
{
    g_autofree char *strip = g_strnfill(length, shades[0]);
    size_t count = json_array_size(steps);
    for (size_t i = 0; count && full > 0 && i < length; i++) {
        size_t first = i * count / length;
        size_t end = MAX((i + 1) * count / length, first + 1);
        double sum = 0;
        for (size_t step = first; step < end; step++)
            sum += json_number_value(json_array_get(steps, step));
        strip[i] = shades[(int)ceil(CLAMP(sum / (double)(end - first) / full, 0, 1) *
                                    (sizeof shades - 2))];
    }
    return json_string(strip);
}

static void print_moments(const json_t *reply, const char *key, const struct column *columns,
                          unsigned width, GString *out)
{
    if (json_array_size(json_object_get(reply, key)))
        g_string_append_c(out, '\n');
    render_table(json_object_get(reply, key), columns, width, out);
}

void timeline_print(const json_t *reply, unsigned width, GString *out)
{
    bool timed = g_strcmp0(json_string_value(json_object_get(reply, "unit")), "seconds") == 0;
    size_t length = (size_t)CLAMP(number_at(reply, "buckets"), 1,
                                  width ? MAX(width, LABELS_WIDTH + NARROWEST_STRIP) - LABELS_WIDTH
                                        : UINT16_MAX);
    const json_t *whole = json_object_get(json_object_get(reply, "whole"), "running");
    double peak = MAX(peak_of(whole), 1);
    g_autoptr(json_t) rows =
        json_pack("[{s:s,s:o}]", "name", "all", "strip", strip_of(whole, length, peak));
    const json_t *lanes = json_object_get(reply, "lanes");
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        json_array_append_new(
            rows, json_pack("{s:O*,s:O*,s:o}", "tid", json_object_get(lane, "tid"), "name",
                            json_object_get(lane, "name"), "strip",
                            strip_of(json_object_get(lane, "running"), length, timed ? 1 : peak)));
    }
    g_autofree char *title =
        g_strdup_printf("%.3fs to %.3fs", number_at(reply, "from_s"), number_at(reply, "to_s"));
    render_table(
        rows,
        (const struct column[]){{"tid", "TID", CELL_ID}, {"name", "Thread"}, {"strip", title}, {0}},
        width, out);
    g_autofree char *legend =
        g_strdup_printf(timed ? "%s runs from idle to busy: one CPU for a thread, %.1f for all"
                              : "%s runs from none to %.0f events a bucket",
                        shades, peak);
    render_paragraph("", legend, width, out);
    print_moments(reply, "pauses",
                  (const struct column[]){
                      {"start_s", "Paused from", CELL_SECONDS}, {"end_s", "to", CELL_SECONDS}, {0}},
                  width, out);
    print_moments(reply, "marks",
                  (const struct column[]){{"time_s", "Time", CELL_SECONDS}, {"text", "Mark"}, {0}},
                  width, out);
}

static void append_lane(const json_t *reply, const json_t *lane, json_t *rows)
{
    static const char *const states[] = {"running", "spin", "runnable", "waiting"};
    for (size_t step = 0; step < json_array_size(json_object_get(lane, "running")); step++) {
        json_t *row = json_pack(
            "{s:o,s:O?,s:O?,s:O?}", "time_s",
            json_decimal(number_at(reply, "from_s") + (double)step * number_at(reply, "bucket_s")),
            "pid", json_object_get(lane, "pid"), "tid", json_object_get(lane, "tid"), "name",
            json_object_get(lane, "name"));
        for (size_t i = 0; row && i < G_N_ELEMENTS(states); i++)
            json_object_set_new(row, states[i],
                                json_real(json_number_value(
                                    json_array_get(json_object_get(lane, states[i]), step))));
        json_array_append_new(rows, row);
    }
}

json_t *timeline_csv_rows(const json_t *reply)
{
    json_t *rows = json_array();
    const json_t *lanes = json_object_get(reply, "lanes");
    append_lane(reply, json_object_get(reply, "whole"), rows);
    for (size_t i = 0; i < json_array_size(lanes); i++)
        append_lane(reply, json_array_get(lanes, i), rows);
    return rows;
}
