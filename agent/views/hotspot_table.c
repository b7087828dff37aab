#include "views/hotspot_table.h"

#include <string.h>

#include "profile/matching.h"

void hotspot_table_clear(struct hotspot_table *table)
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

struct hotspot_table hotspot_table_of(struct selection *selection, enum group_by group_by)
{
    const struct profile *profile = selection->profile;
    struct hotspot_table table = {selection, group_by,
                                  g_new0(struct groups *, profile->events.count)};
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

const struct profile_function *hotspot_function(const struct hotspot_table *table,
                                                const struct tally_row *row)
{
    return &table->selection->profile->functions.at[row->frame.function];
}

static const char *module_of(const struct hotspot_table *table, const struct tally_row *row)
{
    return table->selection->profile->modules.at[hotspot_function(table, row)->module].name;
}

const char *hotspot_name(const struct hotspot_table *table, const struct tally_row *row)
{
    const struct profile *profile = table->selection->profile;
    switch (table->group_by) {
    case GROUP_BY_FUNCTION:
        return hotspot_function(table, row)->name;
    case GROUP_BY_MODULE:
        return module_of(table, row);
    case GROUP_BY_FILE:
        return row->frame.file ? profile->files.at[row->frame.file]
                               : profile->functions
                                     .at[profile->modules.at[hotspot_function(table, row)->module]
                                             .unnamed_function]
                                     .name;
    case GROUP_BY_LINE:
        return row->frame.file ? profile->files.at[row->frame.file]
                               : hotspot_function(table, row)->name;
    case GROUP_BY_THREAD:
        return profile->threads.at[row->key].name;
    case GROUP_BY_PROCESS:
        return profile->threads.at[row->key].process_name;
    default:
        return "CPU";
    }
}

const struct tally_row *hotspot_in_event(const struct hotspot_table *table, size_t event,
                                         const struct tally_row *row)
{
    return event == table->selection->event ? row : groups_find(table->by_event[event], row->key);
}

const struct tally_row *hotspot_time(const struct hotspot_table *table, const struct tally_row *row)
{
    const struct profile *profile = table->selection->profile;
    if (table->selection->timed)
        return row;
    return profile->time_event ? hotspot_in_event(table, profile->time_event, row) : NULL;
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

static struct error *choose_sort(const struct hotspot_table *table, struct sort *sort)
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

static uint64_t sort_number(const struct hotspot_table *table, struct sort sort,
                            const struct tally_row *row)
{
    bool wants_time = sort.key == SORT_SELF_S || sort.key == SORT_TOTAL_S || sort.key == SORT_CLASS;
    const struct tally_row *time = wants_time ? hotspot_time(table, row) : NULL;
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
        return hotspot_in_event(table, sort.which, row)->self.events;
    default:
        return row->self.value;
    }
}

static const char *sort_text(const struct hotspot_table *table, struct sort sort,
                             const struct tally_row *row)
{
    if (sort.key == SORT_FILE)
        return table->selection->profile->files
            .at[table->group_by == GROUP_BY_FUNCTION ? hotspot_function(table, row)->file
                                                     : row->frame.file];
    if (sort.key == SORT_MODULE)
        return module_of(table, row);
    return sort.key == SORT_NAME ? hotspot_name(table, row) : NULL;
}

// The callers of a module's code are in its stacks, but are not its rows.
static bool is_wanted(const struct hotspot_table *table, const struct tally_row *row)
{
    const struct selection *selection = table->selection;
    if (selection->flags & SELECT_SEARCH_ROWS &&
        !text_matches(hotspot_name(table, row), selection->query->search))
        return false;
    return table->group_by >= GROUP_BY_THREAD ||
           module_matches(selection->profile, selection->query,
                          hotspot_function(table, row)->module);
}

struct error *hotspot_table_rank(const struct hotspot_table *table, struct ranked **order,
                                 size_t *count)
{
    struct sort sort;
    TRY(choose_sort(table, &sort));
    const struct tally_row *rows = (const struct tally_row *)table->shown->rows->data;
    *order = g_new(struct ranked, table->shown->rows->len);
    *count = 0;
    for (size_t i = 0; i < table->shown->rows->len; i++)
        if (is_wanted(table, &rows[i]))
            (*order)[(*count)++] =
                (struct ranked){sort_text(table, sort, &rows[i]),
                                (double)sort_number(table, sort, &rows[i]), rows[i].total, i};
    reply_rank(*order, *count, table->selection->query->reverse);
    return NULL;
}
