#include "cli/report.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "result/file.h"
#include "views/hotspots.h"
#include "views/render.h"

#define CLOSING_ROWS 5
#define DEFAULT_COLUMNS 80

struct report_options {
    char *view;
    int format;
};

static const struct option_spec report_table[] = {
    {"view", 'v', OPTION_TEXT, offsetof(struct report_options, view), "VIEW",
     "summary (default), hotspots, bottom-up, top-down, callers, flame, stacks, source, asm, "
     "threads, timeline, waits, counters or modules"},
    {"format", 'f', OPTION_CHOICE, offsetof(struct report_options, format), "FORMAT",
     "how to print it", view_format_names},
    {0},
};

unsigned report_width(FILE *stream)
{
    struct winsize size = {0};
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

struct error *report_print(const struct view *view, const json_t *reply, enum view_format format)
{
    g_autoptr(GString) text = view_render(view, reply, format, report_width(stdout));
    if (fwrite(text->str, 1, text->len, stdout) != text->len || fflush(stdout) != 0)
        return error_new(CODE_IO, "make room, or send the output elsewhere",
                         "cannot write the report: %m");
    g_string_truncate(text, 0);
    if (format == VIEW_FORMAT_CSV)
        render_diagnoses(json_object_get(reply, "diagnostics"), report_width(stderr), text);
    fputs(text->str, stderr);
    return NULL;
}

static struct error *run_view(const struct view *view, const char *path, const struct query *query,
                              json_t **reply)
{
    AUTO_PROFILE profile = NULL;
    TRY(profile_open(path, &profile));
    return view_run(view, profile, query, reply);
}

static void describe_closing(const char *path, const json_t *summary, unsigned width, GString *out)
{
    g_autofree char *elapsed = render_cell(json_object_get(summary, "elapsed_s"), CELL_SECONDS);
    g_autofree char *cpu = render_cell(json_object_get(summary, "cpu_s"), CELL_SECONDS);
    g_autofree char *samples = render_cell(json_object_get(summary, "samples"), CELL_COUNT);
    g_autofree char *size = render_cell(
        json_object_get(json_object_get(summary, "platform"), "result_bytes"), CELL_BYTES);
    g_autofree char *facts = g_strdup_printf("%s: %s elapsed, %s%s%s samples, %s", path, elapsed,
                                             cpu, *cpu ? " of CPU, " : "", samples, size);
    render_paragraph("", facts, width, out);
    const json_t *hotspots = json_object_get(summary, "hotspots");
    if (json_is_string(json_object_get(summary, "finding")))
        render_paragraph("", json_string_value(json_object_get(summary, "finding")), width, out);
    if (json_array_size(hotspots))
        g_string_append_c(out, '\n');
    hotspots_print(summary, hotspots, width, out);
    render_diagnoses(json_object_get(summary, "diagnostics"), width, out);

    g_autofree char *quoted = text_command_line(&path, 1);
    g_autofree char *next =
        g_strdup_printf("hotline report %s --view %s", quoted,
                        json_is_true(json_object_get(summary, "has_waits")) ? "waits"
                        : json_array_size(hotspots)                         ? "bottom-up"
                                                                            : "summary");
    g_string_append_c(out, '\n');
    render_paragraph("Next: ", next, 0, out);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *serve[] = {"hotline", "serve", "--results", folder};
    g_autofree char *browse =
        text_command_line(serve, strcmp(folder, ".") == 0 ? 2 : G_N_ELEMENTS(serve));
    render_paragraph("  or: ", browse, 0, out);
}

void report_print_closing(const char *result_path)
{
    struct query query = QUERY_DEFAULTS;
    query.limit = CLOSING_ROWS;
    g_autoptr(json_t) summary = NULL;
    AUTO_ERROR error = run_view(&summary_view, result_path, &query, &summary);
    if (error) {
        error_print(error);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    describe_closing(result_path, summary, report_width(stderr), text);
    fputs(text->str, stderr);
}

extern const struct command report_command;

static struct error *report(int argc, char **argv, struct report_options *options)
{
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    AUTO_REMOTE struct remote remote = {0};
    const struct option_set sets[] = {{report_table, options},
                                      {query_filter_table, &query},
                                      {query_shape_table, &query},
                                      {remote_option_table, &remote},
                                      {0}};
    g_auto(GStrv) words = NULL;
    TRY(command_parse(&report_command, sets, argc, argv, &words));
    if (g_strv_length(words) > 1)
        return error_new(CODE_USAGE, "name one result, and choose a view with --view",
                         "unexpected '%s'", words[1]);
    const struct view *view = NULL;
    TRY(view_find(options->view, &view));
    g_autofree char *path = NULL;
    g_autoptr(json_t) reply = NULL;
    if (remote.url) {
        TRY(remote_view(&remote, words[0], view->name, &query, &reply));
    } else {
        TRY(result_locate(words[0], &path));
        TRY(run_view(view, path, &query, &reply));
    }
    return report_print(view, reply, options->format);
}

static int run(int argc, char **argv)
{
    struct report_options options = {0};
    struct error *error = report(argc, argv, &options);
    options_clear(report_table, &options);
    return command_finish(error);
}

const struct command report_command = {
    .name = "report",
    .arguments = "[RESULT] [OPTION]...",
    .summary = "Show a view of a result, finished or still being recorded",
    .option_tables =
        (const struct option_spec *const[]){report_table, query_filter_table, query_shape_table,
                                            remote_option_table, NULL},
    .run = run,
};
