#include "views/diff_sides.h"

#include <math.h>

#include "base/text.h"
#include "views/render.h"
#include "views/reply.h"

#define DEFAULT_ROWS 50

static const char *const view_names[] = {"hotspots", "flame", NULL};
static const char *const scale_names[] = {"absolute", "share", "rate", NULL};
static const char *const side_names[] = {"before", "after"};

const struct option_spec diff_option_table[] = {
    {"view", 0, OPTION_CHOICE, offsetof(struct diff_options, view), "VIEW",
     "functions, or one merged call tree", view_names, .remote = true},
    {"by", 0, OPTION_CHOICE, offsetof(struct diff_options, by), "SCALE",
     "compare amounts, their shares, or amounts a second", scale_names, .remote = true},
    {"before-from", 0, OPTION_DURATION, offsetof(struct diff_options, before.from_ns), "T",
     "as --from, for BEFORE alone", .remote = true},
    {"before-to", 0, OPTION_DURATION, offsetof(struct diff_options, before.to_ns), "T",
     "as --to, for BEFORE alone", .positive = true, .remote = true},
    {"after-from", 0, OPTION_DURATION, offsetof(struct diff_options, after.from_ns), "T",
     "as --from, for AFTER alone", .remote = true},
    {"after-to", 0, OPTION_DURATION, offsetof(struct diff_options, after.to_ns), "T",
     "as --to, for AFTER alone", .positive = true, .remote = true},
    {"before-since", 0, OPTION_NUMBER, offsetof(struct diff_options, before.since_unix_s), "UNIX",
     "as --since, for BEFORE alone", .remote = true},
    {"before-until", 0, OPTION_NUMBER, offsetof(struct diff_options, before.until_unix_s), "UNIX",
     "as --until, for BEFORE alone", .remote = true},
    {"after-since", 0, OPTION_NUMBER, offsetof(struct diff_options, after.since_unix_s), "UNIX",
     "as --since, for AFTER alone", .remote = true},
    {"after-until", 0, OPTION_NUMBER, offsetof(struct diff_options, after.until_unix_s), "UNIX",
     "as --until, for AFTER alone", .remote = true},
    {0},
};

struct row {
    uint32_t label;
    struct amount self[SIDE_COUNT], total[SIDE_COUNT];
    bool significant;
    double size_of_change, size_of_total_change;
};

static uint64_t label_of_frame(const struct frame *frame, void *labels)
{
    return ((uint32_t *)labels)[frame->function];
}

static int largest_change_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    if (left->significant != right->significant)
        return left->significant ? -1 : 1;
    if (left->size_of_change != right->size_of_change)
        return left->size_of_change > right->size_of_change ? -1 : 1;
    return (left->size_of_total_change < right->size_of_total_change) -
           (left->size_of_total_change > right->size_of_total_change);
}

// A row for each function that has samples on either side.
static GArray *tally_sides(struct diff_sides *sides)
{
    g_autofree struct row *by_label = g_new0(struct row, sides->functions->len);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autoptr(GArray) tally =
            selection_tally(sides->of[side].selection, label_of_frame, sides->of[side].labels);
        for (unsigned i = 0; i < tally->len; i++) {
            const struct tally_row *found = &g_array_index(tally, struct tally_row, i);
            struct row *row = &by_label[found->key];
            row->label = found->key;
            row->self[side] = (struct amount){found->self.value, found->self.samples};
            row->total[side] = (struct amount){found->total, found->total_samples};
        }
    }
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    for (unsigned i = 0; i < sides->functions->len; i++)
        if (by_label[i].label)
            g_array_append_val(rows, by_label[i]);
    return rows;
}

// The samples of all rows, in each of the two columns that are tested.
struct compared {
    uint64_t self, total;
};

static json_t *row_json(const struct diff_sides *sides, const struct row *row,
                        struct compared compared)
{
    json_t *object = json_object(), *total = json_object();
    diff_set_function(object, sides, row->label);
    diff_set_figures(object, sides, row->self, compared.self);
    diff_set_figures(total, sides, row->total, compared.total);
    json_object_set_new(object, "with_callees", total);
    return object;
}

static struct error *diff_hotspots(struct diff_sides *sides, json_t *reply)
{
    const struct query *query = sides->of[AFTER].selection->query;
    g_autoptr(GArray) table = tally_sides(sides);
    struct row *rows = (struct row *)table->data;
    struct compared compared = {0};
    for (unsigned i = 0; i < table->len; i++) {
        compared.self += diff_samples(rows[i].self);
        compared.total += diff_samples(rows[i].total);
    }
    for (unsigned i = 0; i < table->len; i++) {
        rows[i].significant = diff_is_significant(sides, rows[i].self, compared.self);
        rows[i].size_of_change = fabs(diff_change(sides, rows[i].self));
        rows[i].size_of_total_change = fabs(diff_change(sides, rows[i].total));
    }
    g_array_sort(table, largest_change_first);

    // In their own order, only the rows of the page need to become JSON.
    bool reordered = query->sort || query->reverse;
    struct page page = reordered ? (struct page){0, table->len}
                                 : reply_page(reply, query, table->len, DEFAULT_ROWS);
    g_autoptr(json_t) list = json_array();
    for (size_t i = page.first; i < page.end; i++)
        json_array_append_new(list, row_json(sides, &rows[i], compared));
    if (reordered)
        return reply_set_rows(reply, query, list, DEFAULT_ROWS);
    json_object_set(reply, "rows", list);
    return NULL;
}

static json_t *diagnose_sides(const struct diff_sides *sides)
{
    g_autoptr(GPtrArray) all = diagnoses_new();
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autoptr(GPtrArray) own = diagnoses_new();
        views_diagnose(sides->of[side].selection, own);
        for (unsigned i = 0; i < own->len; i++) {
            const struct diagnosis *found = own->pdata[i];
            if (found->severity != SEVERITY_INFO || !sides->of[side].total.value)
                diagnoses_add(all, found->code, found->severity, found->fix, "%s: %s",
                              side_names[side], found->message);
        }
    }
    return diagnoses_to_json(all);
}

static json_t *begin_reply(const struct diff_sides *sides)
{
    const struct selection *before = sides->of[BEFORE].selection,
                           *after = sides->of[AFTER].selection;
    json_t *whole = json_object();
    diff_set_figures(whole, sides,
                     (struct amount[]){sides->of[BEFORE].total, sides->of[AFTER].total}, 0);
    return json_pack("{s:s, s:o, s:o, s:s, s:s, s:s, s:o, s:I, s:f, s:o}", "view", "diff",
                     "before_result", json_text(before->profile->id), "after_result",
                     json_text(after->profile->id), "by", scale_names[sides->scale], "metric",
                     metric_names[after->metric], "unit", after->timed ? "seconds" : "events",
                     "total", json_value(after, sides->of[AFTER].total.value), "total_samples",
                     (json_int_t)sides->of[AFTER].total.samples, "baseline",
                     (double)sides->of[BEFORE].total.value * sides->of[BEFORE].factor, "whole",
                     whole);
}

struct query diff_side_query(const struct query *query, const struct diff_range *range)
{
    struct query own = *query;
    own.from_ns = range->from_ns ?: query->from_ns;
    own.to_ns = range->to_ns ?: query->to_ns;
    own.since_unix_s = range->since_unix_s ?: query->since_unix_s;
    own.until_unix_s = range->until_unix_s ?: query->until_unix_s;
    return own;
}

struct error *diff_run(struct profile *before, struct profile *after,
                       const struct diff_options *options, const struct query *query,
                       json_t **reply)
{
    if (query->group_by != GROUP_BY_FUNCTION)
        return error_new(CODE_USAGE, "leave out group-by", "a diff compares functions");
    const struct query queries[] = {diff_side_query(query, &options->before),
                                    diff_side_query(query, &options->after)};
    __attribute__((cleanup(diff_sides_deinit))) struct diff_sides sides = {0};
    TRY(diff_sides_init(&sides, (struct profile *[]){before, after}, queries, options->by));
    g_autoptr(json_t) made = begin_reply(&sides);
    TRY(options->view == DIFF_FLAME ? diff_flame(&sides, made) : diff_hotspots(&sides, made));
    json_object_set_new(made, "diagnostics", diagnose_sides(&sides));
    *reply = g_steal_pointer(&made);
    return NULL;
}

static bool is_choice(const json_t *reply, const char *key, const char *word)
{
    return g_strcmp0(json_string_value(json_object_get(reply, key)), word) == 0;
}

static char *change_text(const json_t *reply, const json_t *figures)
{
    double change = json_number_value(json_object_get(figures, "change"));
    const char *mark = json_is_true(json_object_get(figures, "significant")) ? " *" : "  ";
    bool timed = is_choice(reply, "unit", "seconds");
    if (is_choice(reply, "by", "share"))
        return g_strdup_printf("%+.1f%%%s", 100 * change, mark);
    return g_strdup_printf("%+.*f%s%s%s", timed ? 3 : 0, change, timed ? "s" : "",
                           is_choice(reply, "by", "rate") ? "/s" : "", mark);
}

static json_t *printed_row(const json_t *reply, json_t *figures)
{
    json_t *row = json_copy(figures);
    g_autofree char *change = change_text(reply, figures);
    json_object_set_new(row, "change", json_text(change));
    const json_t *with_callees = json_object_get(figures, "with_callees");
    g_autofree char *total = with_callees ? change_text(reply, with_callees) : NULL;
    json_object_set_new(row, "with_callees", json_text(total));
    return row;
}

static void print(const json_t *reply, unsigned width, GString *out)
{
    bool by_share = is_choice(reply, "by", "share");
    const struct column columns[] = {
        {by_share ? "before_share" : "before", "Before", by_share ? CELL_SHARE : CELL_VALUE},
        {by_share ? "after_share" : "after", "After", by_share ? CELL_SHARE : CELL_VALUE},
        {"change", "Change", CELL_NUMBER},
        {"with_callees", "With callees", CELL_NUMBER, true},
        {"function", "Function", CELL_TREE},
        {"module", "Module", CELL_TEXT, true},
        {0},
    };
    g_autoptr(json_t) rows = json_array();
    if (!by_share) {
        json_t *whole = printed_row(reply, json_object_get(reply, "whole"));
        json_object_set_new(whole, "function", json_text("(all)"));
        json_array_append_new(rows, whole);
    }
    const json_t *compared = json_object_get(reply, "rows");
    for (size_t i = 0; i < json_array_size(compared); i++)
        json_array_append_new(rows, printed_row(reply, json_array_get(compared, i)));

    g_autofree char *before =
        text_printable(json_string_value(json_object_get(reply, "before_result")));
    g_autofree char *after =
        text_printable(json_string_value(json_object_get(reply, "after_result")));
    g_string_append_printf(out, "From %s to %s; * marks a change beyond sampling noise\n\n", before,
                           after);
    render_table(rows, columns, width, out);
}

const struct view diff_view = {.name = "diff", .summary = "what changed", .print = print};
