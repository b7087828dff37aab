#include "profile/matching.h"
#include "views/reply.h"
#include "views/source_rows.h"

static uint64_t key_by_module(const struct frame *frame, void *context)
{
    const struct profile *profile = context;
    return profile->functions.at[frame->function].module ?: TALLY_SKIP;
}

static int hottest_first(const void *a, const void *b)
{
    const struct tally_row *left = a, *right = b;
    if (left->self.value != right->self.value)
        return left->self.value < right->self.value ? 1 : -1;
    if (left->total != right->total)
        return left->total < right->total ? 1 : -1;
    return (left->key > right->key) - (left->key < right->key);
}

enum { HAS_LINES = 1, HAS_SOURCE = 2 };

// By module, what the result turns out to have.
static uint8_t *survey(const struct profile *profile)
{
    uint8_t *found = g_new0(uint8_t, profile->modules.count);
    const GPtrArray *sources = profile_records(profile, &result__source__descriptor);
    for (unsigned i = 0; i < sources->len; i++) {
        const Result__Source *source = sources->pdata[i];
        found[source->module_id] |= *source->text ? HAS_SOURCE : 0;
    }
    for (size_t id = 1; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.at[id];
        for (uint32_t level = 0; level < location->depth; level++) {
            const struct profile_line *line = &profile->lines.at[location->first_line + level];
            found[location->module] |= line->line ? HAS_LINES : 0;
        }
    }
    return found;
}

static json_t *row_of(struct selection *selection, const struct tally_row *tally, uint8_t found)
{
    static const Result__ModuleReport no_report = RESULT__MODULE_REPORT__INIT;
    const struct profile_module *module = &selection->profile->modules.at[tally->key];
    const Result__ModuleReport *report =
        module_report_of(selection->profile, tally->key) ?: &no_report;
    json_t *looked_in = json_array();
    for (size_t i = 0; i < report->n_looked_in; i++)
        json_array_append_new(looked_in, json_text(report->looked_in[i]));
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    for (size_t i = 0; i < report->n_diagnoses; i++)
        diagnoses_add_stored(diagnoses, report->diagnoses[i]);
    json_t *row =
        json_pack("{s:s,s:s,s:s,s:s}", "name", module->name, "path", module->path, "build_id",
                  module->build_id, "kind", code_kind_names[module->code_kind]);
    reply_set_figures(row, selection, tally);
    json_object_update_new(
        row, json_pack("{s:o,s:b,s:b,s:o,s:o,s:o}", "symbols_from", json_text(report->symbols_from),
                       "has_lines", report->has_lines || found & HAS_LINES, "has_source",
                       found & HAS_SOURCE, "debug_file", json_text(report->debug_file), "looked_in",
                       looked_in, "diagnostics", diagnoses_to_json(diagnoses)));
    return row;
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    struct profile *profile = selection->profile;
    g_autoptr(GArray) tallies = selection_tally(selection, key_by_module, profile);
    g_array_sort(tallies, hottest_first);
    g_autofree uint8_t *found = survey(profile);
    g_autoptr(json_t) rows = json_array();
    for (unsigned i = 0; i < tallies->len; i++) {
        const struct tally_row *tally = &g_array_index(tallies, struct tally_row, i);
        if (!module_matches(profile, selection->query, tally->key) ||
            !text_matches(profile->modules.at[tally->key].name, selection->query->search))
            continue;
        json_array_append_new(rows, row_of(selection, tally, found[tally->key]));
        // The reply tells of the hottest module, or the one asked for; each row tells of its own.
        const Result__ModuleReport *report = module_report_of(profile, tally->key);
        for (size_t j = 0; json_array_size(rows) == 1 && report && j < report->n_diagnoses; j++)
            diagnoses_add_stored(diagnoses, report->diagnoses[j]);
    }
    return reply_set_rows(reply, selection->query, rows, 0);
}

const struct view modules_view = {
    .name = "modules",
    .summary = "each binary, and which symbols, lines and sources were found for it",
    .selection_flags = SELECT_SEARCH_ROWS,
    .run = run,
    .columns = (const struct column[]){{"self", "Self", CELL_VALUE},
                                       {"self_share", "Share", CELL_SHARE},
                                       {"name", "Module", CELL_TEXT},
                                       {"symbols_from", "Symbols", CELL_TEXT},
                                       {"has_lines", "Lines", CELL_TEXT},
                                       {"has_source", "Source", CELL_TEXT},
                                       {"build_id", "Build id", CELL_TEXT, true},
                                       {"path", "Path", CELL_TEXT, true},
                                       {0}},
};
