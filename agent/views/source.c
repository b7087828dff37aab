#include <string.h>

#include "views/reply.h"
#include "views/source_rows.h"

#define CONTEXT_LINES 2
#define TAB_WIDTH 8

// A key is a file and a line. Functions inlined into the subject keep their own time.
#define KEY_ELSEWHERE (TALLY_SKIP - 1)

static uint64_t key_of(uint32_t file, uint32_t line)
{
    return file && line ? (uint64_t)file << 32 | line : 0;
}

static uint64_t key_by_line(const struct frame *frame, void *subject)
{
    return frame->function == *(uint32_t *)subject ? key_of(frame->file, frame->line)
                                                   : KEY_ELSEWHERE;
}

struct listing {
    const struct profile *profile;
    const struct profile_function *subject;
    uint32_t subject_id;
    const struct code_figures *figures;
    GPtrArray *diagnoses;
    json_t *rows;
};

static int by_number(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return (a > b) - (a < b);
}

static bool is_for_subject(const struct listing *listing, const Result__Source *source)
{
    return (!source->module_id || source->module_id == listing->subject->module) &&
           (!source->function_id || source->function_id == listing->subject_id);
}

// The stored lines of a file, by number. A function's own text goes before its module's.
static GTree *stored_text(const struct listing *listing, uint32_t file, bool *is_explained)
{
    GTree *lines = g_tree_new_full(by_number, NULL, NULL, g_free);
    const GPtrArray *sources = profile_records(listing->profile, &result__source__descriptor);
    bool has_own_text = false;
    for (unsigned i = 0; i < sources->len; i++) {
        const Result__Source *source = sources->pdata[i];
        has_own_text |=
            source->file_id == file && source->function_id == listing->subject_id && *source->text;
    }
    for (unsigned i = 0; i < sources->len; i++) {
        const Result__Source *source = sources->pdata[i];
        if (source->file_id != file || !is_for_subject(listing, source) ||
            (has_own_text && !source->function_id))
            continue;
        if (source->diagnosis) {
            diagnoses_add_stored(listing->diagnoses, source->diagnosis);
            *is_explained |= strcmp(source->diagnosis->code, code_name(CODE_NO_SOURCE)) == 0;
        }
        uint32_t number = source->first_line;
        for (const char *at = source->text, *end = NULL; *at; at = end + (*end != '\0')) {
            end = strchrnul(at, '\n');
            g_tree_insert(lines, GUINT_TO_POINTER(number++), g_strndup(at, end - at));
        }
    }
    return lines;
}

static size_t indent_of(const char *text)
{
    size_t indent = 0;
    for (; *text == ' ' || *text == '\t'; text++)
        indent += *text == '\t' ? TAB_WIDTH : 1;
    return indent;
}

// Debug info does not say where a function ends, but in every language its indentation does.
static uint32_t function_end(GTree *lines, uint32_t first, uint32_t last_sampled)
{
    const char *heading = g_tree_lookup(lines, GUINT_TO_POINTER(first));
    uint32_t end = last_sampled;
    const char *text = NULL;
    for (uint32_t number = MAX(last_sampled, first + 1);
         heading && (text = g_tree_lookup(lines, GUINT_TO_POINTER(number))); number++) {
        const char *start = text + strspn(text, " \t");
        bool is_label = g_str_has_suffix(start, ":") && !strpbrk(start, " (");
        if (!*start || *start == '#' || is_label)
            continue;
        if (indent_of(text) > indent_of(heading) || *start == '{' || *start == ')')
            end = number;
        else
            return *start == '}' || g_ascii_strncasecmp(start, "end", 3) == 0 ? number : end;
    }
    return end;
}

// `keys` are the file's sampled lines.
static void list_file(const struct listing *listing, const uint64_t *keys, size_t count)
{
    uint32_t file = keys[0] >> 32, first = (uint32_t)keys[0], last = (uint32_t)keys[count - 1];
    bool is_explained = false;
    g_autoptr(GTree) lines = stored_text(listing, file, &is_explained);
    uint32_t heading = listing->subject->file == file ? listing->subject->line : 0;
    first = heading ? MIN(heading, first) : MAX(first, CONTEXT_LINES + 1) - CONTEXT_LINES;
    last = heading ? function_end(lines, heading, last) : MAX(last, last + CONTEXT_LINES);

    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        if (g_tree_lookup(lines, GUINT_TO_POINTER((uint32_t)keys[i])))
            continue;
        g_tree_insert(lines, GUINT_TO_POINTER((uint32_t)keys[i]), NULL);
        missing++;
    }
    for (GTreeNode *node = g_tree_lower_bound(lines, GUINT_TO_POINTER(first));
         node && GPOINTER_TO_UINT(g_tree_node_key(node)) <= last; node = g_tree_node_next(node)) {
        uint32_t number = GPOINTER_TO_UINT(g_tree_node_key(node));
        json_t *row = code_row(listing->figures, key_of(file, number), file, number);
        json_object_set_new(row, "text", json_text(g_tree_node_value(node)));
        json_array_append_new(listing->rows, row);
    }
    if (missing && !is_explained)
        diagnoses_add(
            listing->diagnoses, CODE_NO_SOURCE, SEVERITY_WARNING,
            listing->profile->state < PROFILE_FINISHED
                ? "wait for more samples, or for the recording to end"
                : "run: hotline resolve RESULT --sources DIR",
            "the result lacks the text of %zu sampled line(s) of %s: it stores the source "
            "of its hottest functions only",
            missing, listing->profile->files.at[file]);
}

static void explain_no_lines(const struct listing *listing)
{
    const struct profile_module *module = &listing->profile->modules.at[listing->subject->module];
    const Result__ModuleReport *report =
        module_report_of(listing->profile, listing->subject->module);
    for (size_t i = 0; report && i < report->n_diagnoses; i++) {
        Result__Diagnosis raised = *report->diagnoses[i];
        raised.severity = (char *)severity_name(SEVERITY_WARNING);
        diagnoses_add_stored(listing->diagnoses, &raised);
    }
    if (diagnoses_contain(listing->diagnoses, CODE_NO_LINE_INFO))
        return;
    const char *cause = "the result holds no debug info for it",
               *fix = "see its callers instead: --view callers";
    if (module->kind == RESULT__MODULE_KIND__KERNEL) {
        cause = "kernel functions are known by name only";
    } else if (module->kind == RESULT__MODULE_KIND__JIT) {
        cause = "its runtime gave a name and no lines";
    } else if (report && report->has_lines) {
        cause = "other parts of the module have debug info, but this one was built without -g";
        fix = "compile its source file with -g too and record again, or use --view asm";
    } else if (report && report->n_diagnoses) {
        cause = "no debug info was found for its module";
        fix = report->diagnoses[report->n_diagnoses - 1]->fix;
    }
    diagnoses_add(listing->diagnoses, CODE_NO_LINE_INFO, SEVERITY_WARNING, fix,
                  "%s in %s has no source lines: %s", listing->subject->name, module->name, cause);
}

// The file that defines the function comes first, and code that has no line comes last.
static void list_files(const struct listing *listing, const uint64_t *keys, size_t count)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && keys[end] >> 32 == keys[first] >> 32)
                end++;
            bool is_home = keys[first] >> 32 == listing->subject->file;
            if (keys[first] && keys[first] != KEY_ELSEWHERE && is_home == (pass == 0))
                list_file(listing, keys + first, end - first);
        }
    }
    if (!json_array_size(listing->rows)) {
        explain_no_lines(listing);
        return;
    }
    const Result__ModuleReport *report =
        module_report_of(listing->profile, listing->subject->module);
    for (size_t i = 0; report && i < report->n_diagnoses; i++)
        diagnoses_add_stored(listing->diagnoses, report->diagnoses[i]);
    if (!keys[0]) {
        json_t *row = code_row(listing->figures, 0, 0, 0);
        json_object_set_new(row, "text", json_string("(code that the compiler gave no line)"));
        json_array_append_new(listing->rows, row);
    }
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    uint32_t subject = code_subject(selection, reply, diagnoses);
    if (!subject)
        return NULL;
    struct code_figures *figures = code_figures_create(selection, key_by_line, &subject);
    g_autoptr(GArray) keys = code_figures_keys(figures);
    g_autoptr(json_t) rows = json_array();
    const struct profile *profile = selection->profile;
    list_files(&(struct listing){profile, &profile->functions.at[subject], subject, figures,
                                 diagnoses, rows},
               (const uint64_t *)keys->data, keys->len);
    code_figures_destroy(figures);
    return reply_set_rows(reply, selection->query, rows, 0);
}

static void print(const json_t *reply, unsigned width, GString *out)
{
    const json_t *rows = json_object_get(reply, "rows");
    bool has_other_files = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *file = json_object_get(json_array_get(rows, i), "file");
        has_other_files |=
            json_is_string(file) && !json_equal(file, json_object_get(reply, "file"));
    }
    const struct column columns[] = {
        {"self", "Self", CELL_VALUE},
        {"self_share", "Share", CELL_SHARE},
        {"total", "Total", CELL_VALUE},
        {"events.*", "", CELL_COUNT, true},
        {has_other_files ? "place" : "line", "Line", has_other_files ? CELL_TEXT : CELL_ID},
        {"text", "Source", CELL_TEXT},
        {0},
    };
    code_print(reply, columns, width, out);
}

const struct view source_view = {
    .name = "source",
    .summary = "one function's source, with the time of each line",
    .selection_flags = SELECT_SUBJECT,
    .run = run,
    .print = print,
};
