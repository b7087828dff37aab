#include "views/reply.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

#define Z_95 1.96
#define DIGITS 1e6
#define MOST_FRAMES 20000

const char *const time_class_fields[] = {"idle_s", "poor_s", "ok_s",       "ideal_s",
                                         "over_s", "spin_s", "overhead_s", "wait_s"};

json_t *json_decimal(double number)
{
    return json_real(isfinite(number) ? round(number * DIGITS) / DIGITS : 0);
}

json_t *json_whole(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_seconds(uint64_t ns)
{
    return json_decimal(seconds_from_ns(ns));
}

json_t *json_share(uint64_t part, uint64_t whole)
{
    return json_decimal(whole ? (double)MIN(part, whole) / (double)whole : 0);
}

json_t *json_value(const struct selection *selection, uint64_t value)
{
    return selection->timed ? json_seconds(value) : json_whole(value);
}

// The count of samples is a Poisson variable, whose deviation is its square root.
json_t *json_margin(const struct selection *selection, uint64_t value, uint64_t samples)
{
    if (selection->metric != METRIC_CPU)
        return json_null();
    double margin = samples ? Z_95 * (double)value / sqrt((double)samples) : 0;
    return json_value(selection, (uint64_t)MIN(margin, 0x1p62));
}

json_t *json_date(int64_t unix_ns)
{
    g_autoptr(GDateTime) date =
        unix_ns > 0 ? g_date_time_new_from_unix_utc(unix_ns / (int64_t)NS_PER_S) : NULL;
    g_autofree char *text = date ? g_date_time_format_iso8601(date) : NULL;
    return json_text(text);
}

void reply_set_function(json_t *row, const struct profile *profile, uint32_t function)
{
    const struct profile_function *named = &profile->functions.at[function];
    const struct profile_module *module = &profile->modules.at[named->module];
    json_object_set_new(row, "function", json_string_nocheck(named->name));
    json_object_set_new(row, "function_full", json_string_nocheck(named->full_name));
    json_object_set_new(row, "module", json_string_nocheck(module->name));
    json_object_set_new(row, "file", json_string_nocheck(profile->files.at[named->file]));
    json_object_set_new(row, "kind", json_string_nocheck(code_kind_names[module->code_kind]));
}

void reply_set_thread(json_t *row, const struct profile *profile, uint32_t thread)
{
    const struct profile_thread *named = &profile->threads.at[thread];
    json_object_set_new(row, "pid", json_integer(named->pid));
    json_object_set_new(row, "tid", json_integer(named->tid));
    json_object_set_new(row, "name", json_string_nocheck(named->name));
    json_object_set_new(row, "process", json_string_nocheck(named->process_name));
}

void reply_set_life(json_t *row, const struct profile *profile, uint32_t thread)
{
    const struct profile_thread *life = &profile->threads.at[thread];
    json_object_set_new(row, "start_s", json_seconds(life->born_ns));
    json_object_set_new(row, "end_s",
                        json_seconds(life->end_ns ? life->end_ns : profile->elapsed_ns));
}

void reply_set_figures(json_t *row, struct selection *selection, const struct tally_row *tally)
{
    uint64_t whole = selection_total(selection)->value;
    const struct sum *self = &tally->self;
    json_object_set_new(row, "self", json_value(selection, self->value));
    json_object_set_new(row, "self_s", selection->timed ? json_seconds(self->value) : json_null());
    json_object_set_new(row, "self_share", json_share(self->value, whole));
    json_object_set_new(row, "samples", json_whole(self->samples));
    json_object_set_new(row, "margin", json_margin(selection, self->value, self->samples));
    json_object_set_new(row, "total", json_value(selection, tally->total));
    json_object_set_new(row, "total_s",
                        selection->timed ? json_seconds(tally->total) : json_null());
    json_object_set_new(row, "total_share", json_share(tally->total, whole));
    json_object_set_new(row, "total_samples", json_whole(tally->total_samples));
    json_object_set_new(row, "total_margin",
                        json_margin(selection, tally->total, tally->total_samples));
}

bool reply_has_classes(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    return selection->timed && !profile->recording->lacks_time &&
           (selection->metric == METRIC_WAIT || selection->event == profile->time_event);
}

void reply_set_classes(json_t *row, const struct sum *sum)
{
    for (int i = 0; i < TIME_CLASS_COUNT; i++)
        json_object_set_new(row, time_class_fields[i], json_seconds(sum->class_ns[i]));
}

json_t *reply_stack(const struct selection *selection, uint32_t stack)
{
    const struct profile *profile = selection->profile;
    json_t *frames = json_array();
    for (; stack && json_array_size(frames) < MOST_FRAMES;
         stack = profile->stacks.at[stack].parent) {
        uint32_t location = profile->stacks.at[stack].location;
        for (uint32_t level = selection_innermost(selection, location);
             level < profile->locations.at[location].depth; level++) {
            struct frame frame = profile_frame(profile, location, level);
            const struct profile_function *function = &profile->functions.at[frame.function];
            const struct profile_module *module = &profile->modules.at[function->module];
            json_array_append_new(
                frames, json_pack("{s:s,s:s,s:s,s:I,s:s,s:b}", "function", function->name, "module",
                                  module->name, "file", profile->files.at[frame.file], "line",
                                  (json_int_t)frame.line, "kind",
                                  code_kind_names[module->code_kind], "inlined", frame.inlined));
        }
    }
    return frames;
}

json_t *reply_marks(const struct profile *profile)
{
    const GPtrArray *marks = profile_records(profile, &result__mark__descriptor);
    json_t *rows = json_array();
    for (unsigned i = 0; i < marks->len; i++) {
        const Result__Mark *mark = marks->pdata[i];
        json_array_append_new(rows, json_pack("{s:o,s:o}", "time_s", json_seconds(mark->time_ns),
                                              "text", json_text(mark->text)));
    }
    return rows;
}

struct page reply_page(json_t *reply, const struct query *query, size_t count, size_t default_limit)
{
    uint64_t limit = query->limit == QUERY_UNSET ? default_limit : query->limit;
    size_t first = MIN(query->offset, count);
    json_object_set_new(reply, "row_count", json_whole(count));
    json_object_set_new(reply, "offset", json_whole(query->offset));
    return (struct page){first, limit ? first + MIN(limit, count - first) : count};
}

static int compare_ranked(const void *a, const void *b, void *reverse)
{
    const struct ranked *left = a;
    const struct ranked *right = b;
    int order = left->text && right->text ? g_ascii_strcasecmp(left->text, right->text) : 0;
    order = order ? order : ORDER(right->number, left->number);
    order = order ? order : ORDER(right->tie, left->tie);
    order = order ? order : ORDER(left->index, right->index);
    return reverse ? -order : order;
}

void reply_rank(struct ranked *rows, size_t count, bool reverse)
{
    g_qsort_with_data(rows, (int)count, sizeof *rows, compare_ranked, GINT_TO_POINTER(reverse));
}

GArray *reply_rank_threads(const struct selection *selection, struct groups *sums)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct ranked));
    bool keeps_idle = !selection_filters_rows(selection);
    for (size_t thread = 0; thread < selection->profile->threads.count; thread++) {
        const struct tally_row *row = groups_find(sums, thread);
        if (row->total_samples ||
            (thread && keeps_idle && selection_has_living_thread(selection, thread)))
            g_array_append_vals(threads,
                                &(struct ranked){.number = (double)row->total, .index = thread}, 1);
    }
    reply_rank((struct ranked *)threads->data, threads->len, false);
    return threads;
}

char *reply_sort_field(const struct query *query)
{
    return query->sort && *query->sort ? g_strdelimit(g_ascii_strdown(query->sort, -1), "-", '_')
                                       : NULL;
}

struct error *reply_bad_sort(const struct query *query, const char *choices)
{
    return error_with_fix(
        error_new(CODE_USAGE, NULL, "this view cannot be sorted by '%s'", query->sort),
        "give one of %s", choices);
}

static struct error *check_sort(const struct query *query, const json_t *row, const char *field)
{
    if (json_object_get(row, field))
        return NULL;
    g_autoptr(GString) choices = g_string_new(NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)row, key, value)
    {
        if (!json_is_array(value) && !json_is_object(value))
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", key);
    }
    return reply_bad_sort(query, choices->str);
}

struct error *reply_rank_rows(const struct query *query, const json_t *rows, struct ranked *order)
{
    size_t count = json_array_size(rows);
    g_autofree char *field = reply_sort_field(query);
    if (field && count)
        TRY(check_sort(query, json_array_get(rows, 0), field));
    for (size_t i = 0; i < count; i++) {
        const json_t *value = field ? json_object_get(json_array_get(rows, i), field) : NULL;
        order[i] = (struct ranked){json_string_value(value),
                                   json_is_true(value) ? 1 : json_number_value(value), .index = i};
    }
    reply_rank(order, count, query->reverse);
    return NULL;
}

struct error *reply_set_rows(json_t *reply, const struct query *query, const json_t *rows,
                             size_t default_limit)
{
    size_t count = json_array_size(rows);
    g_autofree struct ranked *order = g_new(struct ranked, count);
    TRY(reply_rank_rows(query, rows, order));
    struct page page = reply_page(reply, query, count, default_limit);
    json_t *shown = json_array();
    for (size_t i = page.first; i < page.end; i++)
        json_array_append(shown, json_array_get(rows, order[i].index));
    json_object_set_new(reply, "rows", shown);
    return NULL;
}

void diagnoses_add_stored(GPtrArray *diagnoses, const Result__Diagnosis *stored)
{
    enum code code = CODE_INTERNAL;
    code_from_name(stored->code, &code);
    for (unsigned i = 0; i < diagnoses->len; i++) {
        const struct diagnosis *known = diagnoses->pdata[i];
        if (known->code == code && strcmp(known->message, stored->message) == 0)
            return;
    }
    diagnoses_add(diagnoses, code, severity_from_name(stored->severity), stored->fix, "%s",
                  stored->message);
}
