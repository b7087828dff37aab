#include <math.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/report.h"
#include "result/file.h"
#include "views/diff.h"

struct request {
    int format;
    char *fail_over;
    struct diff_options diff;
    struct query query;
};

static const struct option_spec diff_command_table[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct request, format), "FORMAT", "how to print it",
     view_format_names},
    {"fail-over", 0, OPTION_TEXT, offsetof(struct request, fail_over), "PERCENT",
     "exit 1 on growth over this much of BEFORE's total"},
    {0},
};

extern const struct command diff_command;

static struct error *parse_percent(const char *text, double *percent)
{
    char *end = NULL;
    *percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "%")) || !isfinite(*percent) || *percent < 0)
        return error_new(CODE_USAGE, "write it as 5 or 2.5%", "'%s' is not a value for fail-over",
                         text);
    return NULL;
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

struct gate {
    double allowed_percent, baseline;
    bool failed;
    // The largest growth past the limit that may be noise.
    double doubtful_percent;
    const char *doubtful_name;
};

static void weigh_growth(struct gate *gate, const char *name, const json_t *figures, double excused)
{
    double percent = 100 * (number_of(figures, "change") - excused) / gate->baseline;
    if (percent <= gate->allowed_percent)
        return;
    if (json_is_true(json_object_get(figures, "significant"))) {
        g_autofree char *printable = text_printable(name);
        fprintf(stderr,
                "regression: %s grew by %.1f%% of the total before, and the limit is %g%%\n",
                printable, percent, gate->allowed_percent);
        gate->failed = true;
    } else if (percent > gate->doubtful_percent) {
        gate->doubtful_percent = percent;
        gate->doubtful_name = name;
    }
}

// In a long tail, many functions miss one run by chance.
static double amount_gone(const json_t *row)
{
    bool is_gone =
        number_of(row, "after") == 0 && json_is_true(json_object_get(row, "significant"));
    return is_gone ? -number_of(row, "change") : 0;
}

// A function that only AFTER has may be one that is gone, under a new name.
static void weigh_functions(struct gate *gate, const json_t *rows)
{
    double gone = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        gone += amount_gone(json_array_get(rows, i));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double excused = number_of(row, "before") == 0 ? MIN(gone, number_of(row, "change")) : 0;
        gone -= excused;
        weigh_growth(gate, json_string_value(json_object_get(row, "function")), row, excused);
    }
}

// Silence would pass for proof that nothing grew.
static void report_doubt(const struct gate *gate)
{
    g_autofree char *printable = text_printable(gate->doubtful_name);
    fprintf(stderr,
            "undecided: %s grew by %.1f%% of the total before, but sampling noise could do that\n"
            "  fix: to hold a limit of %g%%, record for longer, or at a higher rate with -F\n",
            printable, gate->doubtful_percent, gate->allowed_percent);
}

// Looks at every function, whichever rows or view were printed.
static struct error *judge(struct profile *const *profiles, const struct request *request,
                           double allowed_percent, bool *regressed)
{
    struct query query = request->query;
    query.limit = query.offset = 0;
    query.sort = NULL;
    struct diff_options options = request->diff;
    options.view = DIFF_HOTSPOTS;
    g_autoptr(json_t) reply = NULL;
    TRY(diff_run(profiles[0], profiles[1], &options, &query, &reply));
    const json_t *whole = json_object_get(reply, "whole"), *rows = json_object_get(reply, "rows");
    bool has_before = number_of(whole, "before") > 0;
    if (!has_before || number_of(whole, "after") <= 0)
        return error_new(CODE_BAD_INPUT, "record it again; the diagnoses say what went wrong",
                         "%s has no samples to judge by", profiles[has_before]->id);

    struct gate gate = {allowed_percent, number_of(reply, "baseline")};
    weigh_growth(&gate, "the whole", whole, 0);
    weigh_functions(&gate, rows);
    if (!gate.failed && gate.doubtful_name)
        report_doubt(&gate);
    *regressed = gate.failed;
    return NULL;
}

static struct error *open_result(const char *given, struct profile **profile)
{
    g_autofree char *path = NULL;
    TRY(result_locate(given, &path));
    return profile_open(path, profile);
}

static struct error *compare(char **words, const struct request *request, bool *regressed)
{
    if (g_strv_length(words) != 2)
        return error_new(CODE_USAGE, "run: hotline diff BEFORE AFTER",
                         "a diff takes two results, not %u", g_strv_length(words));
    double allowed_percent = 0;
    if (request->fail_over)
        TRY(parse_percent(request->fail_over, &allowed_percent));
    AUTO_PROFILE before = NULL;
    AUTO_PROFILE after = NULL;
    TRY(open_result(words[0], &before));
    TRY(open_result(words[1], &after));

    g_autoptr(json_t) reply = NULL;
    TRY(diff_run(before, after, &request->diff, &request->query, &reply));
    TRY(report_print(&diff_view, reply, request->format));
    if (!request->fail_over)
        return NULL;
    return judge((struct profile *[]){before, after}, request, allowed_percent, regressed);
}

static int run(int argc, char **argv)
{
    struct request request = {.query = QUERY_DEFAULTS};
    const struct option_set sets[] = {{diff_command_table, &request},
                                      {diff_option_table, &request.diff},
                                      {query_filter_table, &request.query},
                                      {query_shape_table, &request.query},
                                      {0}};
    g_auto(GStrv) words = NULL;
    bool regressed = false;
    struct error *error = command_parse(&diff_command, sets, argc, argv, &words);
    if (!error)
        error = compare(words, &request, &regressed);
    options_clear(diff_command_table, &request);
    query_clear(&request.query);
    return regressed ? EXIT_FAILURE : command_finish(error);
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "BEFORE AFTER [OPTION]...",
    .summary = "Compare two results, and mark what changed beyond noise",
    .option_tables =
        (const struct option_spec *const[]){diff_command_table, diff_option_table,
                                            query_filter_table, query_shape_table, NULL},
    .run = run,
};
