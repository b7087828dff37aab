#include "views/source_rows.h"

#include <string.h>

#include "base/text.h"
#include "profile/matching.h"
#include "views/render.h"
#include "views/reply.h"

#define MOST_NAMES_OFFERED 4
#define LONGEST_NAME_OFFERED 200

struct code_figures {
    struct selection *selection;
    GPtrArray *tallies; // by event, or NULL: GArray of struct tally_row, sorted by key
};

static int heaviest_first(const void *a, const void *b)
{
    const struct tally_row *left = a, *right = b;
    return (left->total < right->total) - (left->total > right->total);
}

// Users leave out namespaces and template arguments.
static void explain_unknown_name(struct selection *selection, GPtrArray *diagnoses)
{
    const char *wanted = selection->query->function;
    g_autoptr(GArray) rows = selection_tally(selection, NULL, NULL);
    g_array_sort(rows, heaviest_first);
    g_autoptr(GString) alike = g_string_new(NULL);
    for (unsigned i = 0, count = 0; i < rows->len && count < MOST_NAMES_OFFERED; i++) {
        const struct profile_function *function =
            &selection->profile->functions
                 .at[g_array_index(rows, struct tally_row, i).frame.function];
        if (strlen(function->full_name) <= LONGEST_NAME_OFFERED &&
            text_matches(function->name, wanted))
            g_string_append_printf(alike, "%s'%s'",
                                   count++ ? ", " : "; names like it: ", function->full_name);
    }
    diagnoses_add(diagnoses, CODE_FILTER_EMPTY, SEVERITY_WARNING,
                  "find its name with: hotline report --view hotspots --search TEXT",
                  "no selected sample lies in a function named '%s'%s", wanted, alike->str);
}

uint32_t code_subject(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    uint32_t function = selection_subject(selection);
    json_object_update_new(reply,
                           json_pack("{s:n,s:n,s:n,s:[],s:i,s:i}", "function", "function_full",
                                     "module", "rows", "row_count", 0, "offset", 0));
    if (function)
        reply_set_function(reply, selection->profile, function);
    else if (selection->query->function && selection_total(selection)->samples)
        explain_unknown_name(selection, diagnoses);
    return function;
}

// A tally_row starts with its key.
static int by_key(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void tally_free(void *rows)
{
    if (rows)
        g_array_unref(rows);
}

struct code_figures *code_figures_create(struct selection *selection, tally_key *key, void *context)
{
    const struct profile *profile = selection->profile;
    struct code_figures *figures = g_new(struct code_figures, 1);
    *figures = (struct code_figures){selection, g_ptr_array_new_with_free_func(tally_free)};
    for (uint32_t event = 0; event < profile->events.count; event++) {
        bool is_other = event && event != selection->event && selection->metric == METRIC_CPU &&
                        profile->events.at[event].sampled;
        AUTO_SELECTION other = is_other ? selection_like(selection, METRIC_CPU, event) : NULL;
        GArray *rows = is_other || event == selection->event
                           ? selection_tally(other ?: selection, key, context)
                           : NULL;
        if (rows)
            g_array_sort(rows, by_key);
        g_ptr_array_add(figures->tallies, rows);
    }
    return figures;
}

void code_figures_destroy(struct code_figures *figures)
{
    g_ptr_array_unref(figures->tallies);
    g_free(figures);
}

GArray *code_figures_keys(const struct code_figures *figures)
{
    GArray *keys = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned event = 0; event < figures->tallies->len; event++) {
        const GArray *rows = figures->tallies->pdata[event];
        for (unsigned i = 0; rows && i < rows->len; i++)
            g_array_append_val(keys, g_array_index(rows, struct tally_row, i).key);
    }
    g_array_sort(keys, by_key);
    uint64_t *at = (uint64_t *)keys->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < keys->len; i++)
        if (!kept || at[kept - 1] != at[i])
            at[kept++] = at[i];
    return g_array_set_size(keys, kept);
}

static const struct tally_row *tally_of(const struct code_figures *figures, uint32_t event,
                                        uint64_t key)
{
    static const struct tally_row nothing;
    GArray *rows = figures->tallies->pdata[event];
    unsigned index = 0;
    return rows && g_array_binary_search(rows, &key, by_key, &index)
               ? &g_array_index(rows, struct tally_row, index)
               : &nothing;
}

json_t *code_row(const struct code_figures *figures, uint64_t key, uint32_t file, uint32_t line)
{
    struct selection *selection = figures->selection;
    const struct profile *profile = selection->profile;
    json_t *row = json_pack("{s:s?,s:o}", "file", file ? profile->files.at[file] : NULL, "line",
                            line ? json_integer(line) : json_null());
    reply_set_figures(row, selection, tally_of(figures, selection->event, key));
    if (!selection->timed && profile->time_event) {
        const struct tally_row *time = tally_of(figures, profile->time_event, key);
        json_object_set_new(row, "self_s", json_seconds(time->self.value));
        json_object_set_new(row, "total_s", json_seconds(time->total));
    }
    json_t *events = json_object();
    for (uint32_t event = 1; selection->metric == METRIC_CPU && event < figures->tallies->len;
         event++)
        if (figures->tallies->pdata[event])
            json_object_set_new(events, profile->events.at[event].name,
                                json_whole(tally_of(figures, event, key)->self.events));
    json_object_set_new(row, "events", events);
    return row;
}

const Result__ModuleReport *module_report_of(const struct profile *profile, uint32_t module)
{
    const GPtrArray *reports = profile_records(profile, &result__module_report__descriptor);
    for (unsigned i = 0; i < reports->len; i++)
        if (((const Result__ModuleReport *)reports->pdata[i])->module_id == module)
            return reports->pdata[i];
    return NULL;
}

static json_t *printable_row(const json_t *row)
{
    json_t *copy = json_copy((json_t *)row);
    const char *file = json_string_value(json_object_get(row, "file"));
    const char *text = json_string_value(json_object_get(row, "text"));
    if (json_number_value(json_object_get(row, "self")) == 0) {
        json_object_del(copy, "self");
        json_object_del(copy, "self_share");
    }
    if (json_number_value(json_object_get(row, "total")) == 0)
        json_object_del(copy, "total");
    if (json_object_size(json_object_get(row, "events")) < 2)
        json_object_del(copy, "events");
    if (file) {
        g_autofree char *name = g_path_get_basename(file);
        json_object_set_new(
            copy, "place",
            json_sprintf("%s:%lld", name, json_integer_value(json_object_get(row, "line"))));
    }
    json_t *inlined = json_array_get(json_object_get(row, "inlined"), 0);
    if (inlined)
        json_object_set(copy, "inlined_function", inlined);
    if (text) {
        g_autoptr(GString) spaced = g_string_new(text);
        g_string_replace(spaced, "\t", "    ", 0);
        json_object_set_new(copy, "text", json_string(spaced->str));
    }
    return copy;
}

void code_print(const json_t *reply, const struct column *columns, unsigned width, GString *out)
{
    const char *function = json_string_value(json_object_get(reply, "function_full"));
    const char *file = json_string_value(json_object_get(reply, "file"));
    const json_t *rows = json_object_get(reply, "rows");
    if (!function)
        return;
    g_autofree char *title = g_strdup_printf("%s in %s%s%s", function,
                                             json_string_value(json_object_get(reply, "module")),
                                             file && *file ? ", " : "", file ?: "");
    g_autofree char *safe_title = text_printable(title);
    g_string_append_printf(out, "%s\n\n", safe_title);
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(shown, printable_row(json_array_get(rows, i)));
    render_table(shown, columns, width, out);
}
