#include "views/views.h"

#include "base/text.h"
#include "views/counters.h"
#include "views/diagnoses.h"
#include "views/render.h"
#include "views/reply.h"
#include "views/threading.h"

extern const struct view hotspots_view, bottom_up_view, top_down_view, callers_view, flame_view,
    stacks_view, source_view, asm_view, threads_view, timeline_view, counters_view, modules_view;

const char *const view_format_names[] = {"text", "json", "csv", NULL};

static const struct view *const views[] = {
    &summary_view,  &hotspots_view, &bottom_up_view, &top_down_view, &callers_view,
    &flame_view,    &stacks_view,   &source_view,    &asm_view,      &threads_view,
    &timeline_view, &waits_view,    &counters_view,  &modules_view,  NULL,
};

const struct view *const *views_all(void)
{
    return views;
}

struct error *view_find(const char *name, const struct view **out)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(name ? name : summary_view.name), "_", '-');
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct view *const *view = views_all(); *view; view++) {
        *out = *view;
        if (g_ascii_strcasecmp((*view)->name, dashed) == 0)
            return NULL;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*view)->name);
    }
    *out = NULL;
    return error_with_fix(error_new(CODE_USAGE, NULL, "unknown view '%s'", name), "give one of %s",
                          names->str);
}

// Whoever wrote a fix into a result could not know what the file would be called.
static void name_result_in_fixes(const struct profile *profile, GPtrArray *diagnoses)
{
    g_autofree char *command = text_command_line((const char *[]){"resolve", profile->id}, 2);
    for (unsigned i = 0; i < diagnoses->len; i++) {
        struct diagnosis *diagnosis = diagnoses->pdata[i];
        g_autoptr(GString) fix = g_string_new(diagnosis->fix);
        if (g_string_replace(fix, "resolve RESULT", command, 0))
            diagnosis_set_fix(diagnosis, "%s", fix->str);
    }
}

struct error *view_run(const struct view *view, struct profile *profile, const struct query *query,
                       json_t **reply)
{
    if (query->group_by == GROUP_BY_CPU && query->metric != METRIC_CPU)
        return error_new(CODE_USAGE, "group by something else, or use --metric cpu",
                         "a waiting thread is on no CPU");
    AUTO_SELECTION selection = NULL;
    TRY(selection_create(profile, query, view->selection_flags, &selection));
    g_autoptr(json_t) made = json_pack(
        "{s:s,s:o,s:s,s:s,s:s,s:s}", "view", view->name, "result", json_text(profile->id), "state",
        profile_state_names[profile->state], "metric", metric_names[selection->metric], "event",
        selection->event ? profile->events.at[selection->event].name : "", "unit",
        selection->timed ? "seconds" : "events");
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    diagnose_recording(profile, diagnoses);
    TRY(view->run(selection, made, diagnoses));
    counters_diagnose(selection, diagnoses);
    threading_diagnose(selection, diagnoses);
    if (!view->shows_no_code)
        diagnose_code(selection, diagnoses);
    const json_t *rows = json_object_get(made, "rows");
    bool empty = rows && !json_array_size(rows);
    if (empty || !view->needs_no_samples)
        diagnose_selection(selection, empty, diagnoses);
    name_result_in_fixes(profile, diagnoses);
    const struct sum *total = selection_total(selection);
    json_object_update_missing_new(made, json_pack("{s:o,s:o}", "total",
                                                   json_value(selection, total->value),
                                                   "total_samples", json_whole(total->samples)));
    json_object_set_new(made, "diagnostics", diagnoses_to_json(diagnoses));
    *reply = g_steal_pointer(&made);
    return NULL;
}

void views_diagnose(struct selection *selection, GPtrArray *diagnoses)
{
    diagnose_recording(selection->profile, diagnoses);
    diagnose_code(selection, diagnoses);
    diagnose_selection(selection, false, diagnoses);
}

static int append_json(const char *text, size_t size, void *out)
{
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

// Trees count their rows at depth 0.
static void note_missing_rows(const json_t *reply, unsigned width, GString *out)
{
    const json_t *lanes = json_object_get(reply, "lanes");
    const json_t *rows = lanes ? lanes : json_object_get(reply, "rows");
    json_int_t shown = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        shown += json_integer_value(json_object_get(json_array_get(rows, i), "depth")) == 0;
    json_int_t count = json_integer_value(json_object_get(reply, "row_count"));
    g_autofree char *note =
        g_strdup_printf("(%lld of %lld rows; --limit 0 shows all)", shown, count);
    if (shown && shown < count)
        render_paragraph("", note, width, out);
}

GString *view_render(const struct view *view, const json_t *reply, enum view_format format,
                     unsigned width)
{
    GString *out = g_string_new(NULL);
    const json_t *rows = json_object_get(reply, "rows");
    if (format == VIEW_FORMAT_JSON) {
        json_dump_callback(reply, append_json, out, VIEW_JSON_FLAGS);
        g_string_append_c(out, '\n');
    } else if (format == VIEW_FORMAT_CSV) {
        g_autoptr(json_t) made = view->csv_rows ? view->csv_rows(reply) : NULL;
        render_csv(made ? made : rows, out);
    } else {
        if (view->print)
            view->print(reply, width, out);
        else
            render_table(rows, view->columns, width, out);
        if (width)
            render_rewrap(out, width);
        note_missing_rows(reply, width, out);
        render_diagnoses(json_object_get(reply, "diagnostics"), width, out);
    }
    return out;
}
