#include "views/hotspots.h"

#include "base/clock.h"
#include "views/counters.h"
#include "views/hotspot_table.h"

#define DEFAULT_ROWS 50

void hotspots_identify(struct selection *selection, enum group_by by, const struct tally_row *row,
                       json_t *out)
{
    const struct profile *profile = selection->profile;
    const struct hotspot_table *table = &(struct hotspot_table){selection, by};
    g_autofree char *name =
        by == GROUP_BY_CPU ? g_strdup_printf("CPU %u", (unsigned)row->key)
        : by == GROUP_BY_LINE && row->frame.file
            ? g_strdup_printf("%s:%u", hotspot_name(table, row), row->frame.line)
            : g_strdup(hotspot_name(table, row));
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
        json_object_set_new(out, "line",
                            json_integer(by == GROUP_BY_LINE ? row->frame.line
                                                             : hotspot_function(table, row)->line));
        json_object_set_new(out, "id", json_integer(row->frame.function));
    }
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

static json_t *row_to_json(const struct hotspot_table *table, const struct tally_row *row)
{
    struct selection *selection = table->selection;
    const struct profile *profile = selection->profile;
    const struct tally_row *time = hotspot_time(table, row);
    json_t *out = json_object();
    hotspots_identify(selection, table->group_by, row, out);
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
                                json_whole(hotspot_in_event(table, event, row)->self.events));
    json_object_set_new(out, "events", events);
    counters_extend_row(selection, out);
    return out;
}

struct error *hotspots_fill(struct selection *selection, size_t default_limit, json_t *reply)
{
    const struct query *query = selection->query;
    __attribute__((cleanup(hotspot_table_clear))) struct hotspot_table table =
        hotspot_table_of(selection, query->group_by);
    g_autofree struct ranked *order = NULL;
    size_t count = 0;
    TRY(hotspot_table_rank(&table, &order, &count));
    const struct tally_row *rows = (const struct tally_row *)table.shown->rows->data;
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
    __attribute__((cleanup(hotspot_table_clear))) struct hotspot_table table =
        hotspot_table_of(selection, GROUP_BY_FUNCTION);
    groups_include(table.shown, &(struct tally_row){function, {.function = function}});
    return row_to_json(&table, groups_find(table.shown, function));
}

static struct error *run(struct selection *selection, json_t *reply,
                         G_GNUC_UNUSED GPtrArray *diagnoses)
{
    return hotspots_fill(selection, DEFAULT_ROWS, reply);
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
