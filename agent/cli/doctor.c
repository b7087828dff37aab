#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report.h"
#include "doctor/bundle.h"
#include "doctor/checks.h"
#include "doctor/trial.h"
#include "host/invoker.h"
#include "views/views.h"

extern const struct command doctor_command;

struct doctor_options {
    enum view_format format;
    uint64_t pid;
    char *bundle;
    bool workload;
};

#define FIELD(name) offsetof(struct doctor_options, name)

static const struct option_spec option_table[] = {
    {"pid", 'p', OPTION_COUNT, FIELD(pid), "PID", "also check this process", .positive = true},
    {"bundle", 0, OPTION_PATH, FIELD(bundle), "FILE",
     "write the report, logs and platform to a .tar.gz archive"},
    {"format", 0, OPTION_CHOICE, FIELD(format), "FORMAT", "how to print the report",
     view_format_names},
    {"workload", 0, OPTION_FLAG, FIELD(workload)},
    {0},
};

static char *printable_at(const json_t *object, const char *key)
{
    return text_printable(json_string_value(json_object_get(object, key)) ?: "");
}

static void print(const json_t *report, G_GNUC_UNUSED unsigned width, GString *out)
{
    g_string_append(out, "Hotline");
    const char *const facts[] = {"host", "os", "kernel", "architecture", "cpu"};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        g_autofree char *fact = printable_at(json_object_get(report, "platform"), facts[i]);
        g_string_append_printf(out, "%s%s", i ? ", " : " on ", fact);
    }
    g_string_append(out, "\n\n");
    const json_t *rows = json_object_get(report, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *status = printable_at(row, "status");
        g_autofree char *title = printable_at(row, "title");
        g_autofree char *detail = printable_at(row, "detail");
        g_autofree char *fix = printable_at(row, "fix");
        g_string_append_printf(out, "%-8s %-19s %s\n", status, title, detail);
        if (*fix)
            g_string_append_printf(out, "%28s fix: %s\n", "", fix);
    }
    g_string_append(out, json_is_true(json_object_get(report, "ok"))
                             ? "\nHotline can record here.\n"
                             : "\nHotline cannot record until what failed above is fixed.\n");
}

static const struct view doctor_view = {.name = "doctor", .print = print};

static struct error *examine(const struct doctor_options *options, bool *ok)
{
    if (options->pid > G_MAXINT32)
        return error_new(CODE_USAGE, "look the pid up with: ps -e -o pid,comm",
                         "%" G_GUINT64_FORMAT " is not a pid", options->pid);
    AUTO_FD int bundle_fd = -1;
    if (options->bundle) {
        bundle_fd = open(options->bundle, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (bundle_fd < 0)
            return error_new(CODE_IO, "name a new file in a folder that you may write to",
                             "cannot create %s: %m", options->bundle);
        invoker_give(bundle_fd);
    }
    g_autoptr(json_t) logs = json_object();
    g_autoptr(json_t) report = doctor_examine(options->pid, logs);
    // In text, the rows have said all that the diagnoses do.
    g_autoptr(json_t) rows_only = json_copy(report);
    json_object_set_new(rows_only, "diagnostics", json_array());
    *ok = json_is_true(json_object_get(report, "ok"));
    TRY(report_print(&doctor_view, options->format == VIEW_FORMAT_TEXT ? rows_only : report,
                     options->format));
    if (!options->bundle)
        return NULL;
    g_autoptr(GString) text = view_render(&doctor_view, rows_only, VIEW_FORMAT_TEXT, 0);
    TRY(doctor_write_bundle(bundle_fd, report, text->str, logs));
    g_autofree char *name = text_printable(options->bundle);
    fprintf(stderr, "Wrote %s. See what it holds with: tar -tzf FILE\n", name);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct doctor_options options = {0};
    g_auto(GStrv) words = NULL;
    struct error *error = command_parse(
        &doctor_command, (struct option_set[]){{option_table, &options}, {0}}, argc, argv, &words);
    if (!error && *words)
        error = error_new(CODE_USAGE, "name a process with --pid", "unexpected word '%s'", *words);
    bool ok = true;
    if (!error && options.workload)
        trial_workload();
    else if (!error)
        error = examine(&options, &ok);
    options_clear(option_table, &options);
    return error ? command_finish(error) : !ok;
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "[OPTION]...",
    .summary = "try what this machine can do, and say how to fix the rest",
    .option_tables = (const struct option_spec *const[]){option_table, NULL},
    .run = run,
};
