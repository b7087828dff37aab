#include "views/hotspots.h"

#include <string.h>

#include "base/clock.h"
#include "profile/groups.h"
#include "profile/matching.h"
#include "views/counters.h"
#include "views/render.h"
#include "views/reply.h"

#define DEFAULT_ROWS 50

struct calls {
    uint64_t count;
    bool known;
    uint64_t start_ns, end_ns; // of the counting
};

struct table {
    struct selection *selection;
    enum group_by group_by;
    struct groups **by_event; // NULL for an event that is not shown
    struct groups *shown;
    struct calls *calls; // by function, or NULL
};

static void table_clear(struct table *table)
{
    for (size_t i = 0; i < table->selection->profile->events.count; i++)
        groups_destroy(table->by_event[i]);
    g_free(table->by_event);
    g_free(table->calls);
}

static struct calls *count_calls(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const GPtrArray *counts = profile_records(profile, &result__call_count__descriptor);
    struct calls *calls = counts->len ? g_new0(struct calls, profile->functions.count) : NULL;
    for (unsigned i = 0; i < counts->len; i++) {
        const Result__CallCount *count = counts->pdata[i];
        uint32_t function = profile_frame(profile, count->location_id,
                                          profile->locations.at[count->location_id].depth - 1)
                                .function;
        calls[function] = (struct calls){calls[function].count + count->calls, true,
                                         count->start_ns, count->end_ns};
    }
    return calls;
}

// A function or line that only another event, or a count of calls, knows of still gets its row.
static struct table table_of(struct selection *selection, enum group_by group_by)
{
    const struct profile *profile = selection->profile;
    struct table table = {selection, group_by, g_new0(struct groups *, profile->events.count)};
    table.shown = table.by_event[selection->event] = groups_create(selection, group_by);
    for (size_t event = 1; selection->metric == METRIC_CPU && event < profile->events.count;
         event++) {
        if (event == selection->event || !profile->events.at[event].sampled)
            continue;
        AUTO_SELECTION other = selection_like(selection, METRIC_CPU, event);
        table.by_event[event] = groups_create(other, group_by);
        for (size_t i = 0; i < table.by_event[event]->rows->len; i++)
            groups_include(table.shown,
                           &g_array_index(table.by_event[event]->rows, struct tally_row, i));
    }
    table.calls = group_by == GROUP_BY_FUNCTION ? count_calls(selection) : NULL;
    bool whole = selection_is_whole(selection);
    for (size_t function = 0; table.calls && whole && function < profile->functions.count;
         function++)
        if (table.calls[function].known)
            groups_include(table.shown, &(struct tally_row){function, {.function = function}});
    return table;
}

static const struct profile_function *function_of(const struct table *table,
                                                  const struct tally_row *row)
{
    return &table->selection->profile->functions.at[row->frame.function];
}

static const char *module_of(const struct table *table, const struct tally_row *row)
{
    return table->selection->profile->modules.at[function_of(table, row)->module].name;
}

// The row's name, less any number that follows it.
static const char *name_of(const struct table *table, const struct tally_row *row)
{
    const struct profile *profile = table->selection->profile;
    switch (table->group_by) {
    case GROUP_BY_FUNCTION:
        return function_of(table, row)->name;
    case GROUP_BY_MODULE:
        return module_of(table, row);
    case GROUP_BY_FILE:
        return row->frame.file
                   ? profile->files.at[row->frame.file]
                   : profile->functions
                         .at[profile->modules.at[function_of(table, row)->module].unnamed_function]
                         .name;
    case GROUP_BY_LINE:
        return row->frame.file ? profile->files.at[row->frame.file] : function_of(table, row)->name;
    case GROUP_BY_THREAD:
        return profile->threads.at[row->key].name;
    case GROUP_BY_PROCESS:
        return profile->threads.at[row->key].process_name;
    default:
        return "CPU";
    }
}

static void set_identity(const struct table *table, const struct tally_row *row, json_t *out)
{
    const struct profile *profile = table->selection->profile;
    enum group_by by = table->group_by;
    g_autofree char *name = by == GROUP_BY_CPU ? g_strdup_printf("CPU %u", (unsigned)row->key)
                            : by == GROUP_BY_LINE && row->frame.file
                                ? g_strdup_printf("%s:%u", name_of(table, row), row->frame.line)
                                : g_strdup(name_of(table, row));
    json_object_set_new(out, "name", json_string_nocheck(name));
    if (by == GROUP_BY_CPU) {
        json_object_set_new(out, "cpu", json_whole(row->key));
    } else if (by == GROUP_BY_THREAD) {
        reply_set_thread(out, profile, row->key);
    } else if (by == GROUP_BY_PROCESS) {
        json_object_set_new(out, "pid", json_integer(profile->threads.at[row->key].pid));
        json_object_set_new(out, "process", json_string_nocheck(name));
    } else {
        reply_set_function(out, profile, row->frame.function);
    }
    if (by == GROUP_BY_MODULE || by == GROUP_BY_FILE) {
        json_object_del(out, "function");
        json_object_del(out, "function_full");
        json_object_del(out, "file");
    }
    if (by == GROUP_BY_FILE || by == GROUP_BY_LINE)
        json_object_set_new(out, "file", json_string_nocheck(profile->files.at[row->frame.file]));
    if (by == GROUP_BY_FUNCTION || by == GROUP_BY_LINE) {
        json_object_set_new(
            out, "line",
            json_integer(by == GROUP_BY_LINE ? row->frame.line : function_of(table, row)->line));
        json_object_set_new(out, "id", json_integer(row->frame.function));
    }
}

static const struct tally_row *in_event(const struct table *table, size_t event,
                                        const struct tally_row *row)
{
    return event == table->selection->event ? row : groups_find(table->by_event[event], row->key);
}

// Where the event shown is not time, the fields in seconds come from the one that is.
static const struct tally_row *time_of(const struct table *table, const struct tally_row *row)
{
    const struct profile *profile = table->selection->profile;
    if (table->selection->timed)
        return row;
    return profile->time_event ? in_event(table, profile->time_event, row) : NULL;
}

// A function may have been counted for only a part of the recording.
static double seconds_while_counted(const struct selection *selection, uint64_t function,
                                    const struct calls *calls, const struct tally_row *whole)
{
    struct profile *profile = selection->profile;
    if (calls->start_ns == 0 &&
        calls->end_ns >= profile->events.at[profile->time_event].samples->end_ns)
        return seconds_from_ns(whole->total);
    struct selection model = *selection;
    model.from_ns = calls->start_ns;
    model.to_ns = MAX(calls->end_ns, calls->start_ns);
    AUTO_SELECTION part = selection_like(&model, METRIC_CPU, profile->time_event);
    AUTO_GROUPS groups = groups_create(part, GROUP_BY_FUNCTION);
    return seconds_from_ns(groups_find(groups, function)->total);
}

static json_t *row_to_json(const struct table *table, const struct tally_row *row)
{
    struct selection *selection = table->selection;
    const struct profile *profile = selection->profile;
    const struct tally_row *time = time_of(table, row);
    json_t *out = json_object();
    set_identity(table, row, out);
    reply_set_figures(out, selection, row);
    if (time && !selection->timed) {
        json_object_set_new(out, "self_s", json_seconds(time->self.value));
        json_object_set_new(out, "total_s", json_seconds(time->total));
    }
    if (time && (selection->timed ? reply_has_classes(selection) : !profile->recording->lacks_time))
        reply_set_classes(out, &time->self);
    struct calls calls = table->calls ? table->calls[row->key] : (struct calls){0};
    json_object_set_new(out, "calls", calls.known ? json_whole(calls.count) : json_null());
    if (calls.count && time && selection_is_whole(selection))
        json_object_set_new(out, "per_call_s",
                            json_real(seconds_while_counted(selection, row->key, &calls, time) /
                                      (double)calls.count));
    json_t *events = json_object();
    for (size_t event = 1; selection->metric == METRIC_CPU && event < profile->events.count;
         event++)
        if (table->by_event[event])
            json_object_set_new(events, profile->events.at[event].name,
                                json_whole(in_event(table, event, row)->self.events));
    json_object_set_new(out, "events", events);
    counters_extend_row(selection, out);
    return out;
}

enum sort_key {
    SORT_SELF,
    SORT_TOTAL,
    SORT_SELF_S,
    SORT_TOTAL_S,
    SORT_SAMPLES,
    SORT_CALLS,
    SORT_NAME,
    SORT_MODULE,
    SORT_FILE,
    SORT_CLASS,
    SORT_EVENT
};

struct sort {
    enum sort_key key;
    size_t which; // the class or the event
};

static struct error *choose_sort(const struct table *table, struct sort *sort)
{
    static const struct {
        const char *field;
        enum sort_key key;
    } fields[] = {
        {"self", SORT_SELF},           {"self_share", SORT_SELF}, {"margin", SORT_SELF},
        {"self_s", SORT_SELF_S},       {"total", SORT_TOTAL},     {"total_share", SORT_TOTAL},
        {"total_samples", SORT_TOTAL}, {"total_s", SORT_TOTAL_S}, {"samples", SORT_SAMPLES},
        {"calls", SORT_CALLS},         {"name", SORT_NAME},       {"function", SORT_NAME},
        {"function_full", SORT_NAME},  {"process", SORT_NAME},    {"module", SORT_MODULE},
        {"file", SORT_FILE},
    };
    const struct profile *profile = table->selection->profile;
    const struct query *query = table->selection->query;
    g_autofree char *field = reply_sort_field(query);
    *sort = (struct sort){SORT_SELF};
    if (!field)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        *sort = (struct sort){fields[i].key};
        if (strcmp(field, fields[i].field) == 0)
            return NULL;
    }
    for (*sort = (struct sort){SORT_CLASS}; sort->which < TIME_CLASS_COUNT; sort->which++)
        if (strcmp(field, time_class_fields[sort->which]) == 0)
            return NULL;
    const char *event = query->sort + (g_str_has_prefix(field, "events.") ? strlen("events.") : 0);
    for (*sort = (struct sort){SORT_EVENT, 1}; sort->which < profile->events.count; sort->which++)
        if (table->by_event[sort->which] &&
            g_ascii_strcasecmp(event, profile->events.at[sort->which].name) == 0)
            return NULL;
    return reply_bad_sort(query, "self, total, self_s, total_s, samples, calls, name, module, "
                                 "file, a class such as poor_s or spin_s, or an event's name");
}

static uint64_t sort_number(const struct table *table, struct sort sort,
                            const struct tally_row *row)
{
    bool wants_time = sort.key == SORT_SELF_S || sort.key == SORT_TOTAL_S || sort.key == SORT_CLASS;
    const struct tally_row *time = wants_time ? time_of(table, row) : NULL;
    row = time ? time : row;
    switch (sort.key) {
    case SORT_TOTAL:
    case SORT_TOTAL_S:
        return row->total;
    case SORT_SAMPLES:
        return row->self.samples;
    case SORT_CALLS:
        return table->calls ? table->calls[row->key].count : 0;
    case SORT_CLASS:
        return row->self.class_ns[sort.which];
    case SORT_EVENT:
        return in_event(table, sort.which, row)->self.events;
    default:
        return row->self.value;
    }
}

static const char *sort_text(const struct table *table, struct sort sort,
                             const struct tally_row *row)
{
    if (sort.key == SORT_FILE)
        return table->selection->profile->files
            .at[table->group_by == GROUP_BY_FUNCTION ? function_of(table, row)->file
                                                     : row->frame.file];
    if (sort.key == SORT_MODULE)
        return module_of(table, row);
    return sort.key == SORT_NAME ? name_of(table, row) : NULL;
}

// The callers of a module's code are in its stacks, but are not its rows.
static bool is_wanted(const struct table *table, const struct tally_row *row)
{
    const struct selection *selection = table->selection;
    if (selection->flags & SELECT_SEARCH_ROWS &&
        !text_matches(name_of(table, row), selection->query->search))
        return false;
    return table->group_by >= GROUP_BY_THREAD ||
           module_matches(selection->profile, selection->query, function_of(table, row)->module);
}

struct error *hotspots_fill(struct selection *selection, size_t default_limit, json_t *reply)
{
    const struct query *query = selection->query;
    if (query->group_by == GROUP_BY_CPU && selection->metric != METRIC_CPU)
        return error_new(CODE_USAGE, "group by something else, or use --metric cpu",
                         "a waiting thread is on no CPU");
    __attribute__((cleanup(table_clear))) struct table table = table_of(selection, query->group_by);
    struct sort sort;
    TRY(choose_sort(&table, &sort));
    const struct tally_row *rows = (const struct tally_row *)table.shown->rows->data;
    g_autofree struct ranked *order = g_new(struct ranked, table.shown->rows->len);
    size_t count = 0;
    for (size_t i = 0; i < table.shown->rows->len; i++)
        if (is_wanted(&table, &rows[i]))
            order[count++] =
                (struct ranked){sort_text(&table, sort, &rows[i]),
                                (double)sort_number(&table, sort, &rows[i]), rows[i].total, i};
    reply_rank(order, count, query->reverse);
    json_object_set_new(reply, "group_by", json_string(group_by_names[query->group_by]));
    struct page page = reply_page(reply, query, count, default_limit);
    json_t *shown = json_array();
    for (size_t i = page.first; i < page.end; i++)
        json_array_append_new(shown, row_to_json(&table, &rows[order[i].index]));
    json_object_set_new(reply, "rows", shown);
    return NULL;
}

json_t *hotspots_row_of(struct selection *selection, uint32_t function)
{
    __attribute__((cleanup(table_clear))) struct table table =
        table_of(selection, GROUP_BY_FUNCTION);
    groups_include(table.shown, &(struct tally_row){function, {.function = function}});
    return row_to_json(&table, groups_find(table.shown, function));
}

static struct error *run(struct selection *selection, json_t *reply,
                         G_GNUC_UNUSED GPtrArray *diagnoses)
{
    return hotspots_fill(selection, DEFAULT_ROWS, reply);
}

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

static void print(const json_t *reply, unsigned width, GString *out)
{
    hotspots_print(reply, json_object_get(reply, "rows"), width, out);
}

const struct view hotspots_view = {
    .name = "hotspots",
    .summary = "self and total time by function, module, file, line, thread, process or CPU",
    .selection_flags = SELECT_SEARCH_ROWS,
    .run = run,
    .print = print,
};
