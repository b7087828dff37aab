#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "cli/status_line.h"
#include "record/loop.h"
#include "record/progress.h"
#include "record/recorder.h"
#include "record/signals.h"

// With a command, the other statuses are the command's own.
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126

extern const struct command record_command;

// Those who come from perf type its options first.
static struct error *with_fix_for_perf_option(struct error *error)
{
    static const struct {
        const char *message, *fix;
    } habits[] = {
        {"unknown option '-g'", "leave it out: call stacks are always recorded"},
        {"unknown option 'call-graph'", "leave it out: call stacks are always recorded"},
        {"unknown option 'off-cpu'", "record waits with: -a threading"},
    };
    for (size_t i = 0; error && i < G_N_ELEMENTS(habits); i++)
        if (g_str_equal(error->message, habits[i].message))
            return error_with_fix(error, "%s", habits[i].fix);
    return error;
}

static struct error *parse(int argc, char **argv, struct record_options *options,
                           struct remote *remote)
{
    const struct option_set sets[] = {
        {record_option_table, options}, {remote_option_table, remote}, {0}};
    TRY(with_fix_for_perf_option(
        command_parse(&record_command, sets, argc, argv, &options->command)));
    if (options->analysis && *options->analysis == '-')
        return error_new(CODE_USAGE,
                         "name one, as in '-a threading'; for every process, use --system",
                         "-a needs the name of an analysis, not '%s'", options->analysis);
    if (!*options->command)
        g_clear_pointer(&options->command, g_strfreev);
    if (options->notify_fd)
        fcntl((int)options->notify_fd, F_SETFD, FD_CLOEXEC);
    return record_options_check(options);
}

static void notify(const struct record_options *options, const struct error *error,
                   const char *path)
{
    if (!options->notify_fd)
        return;
    AUTO_FD int fd = (int)options->notify_fd;
    g_autoptr(json_t) line = error
                                 ? error_to_json(error)
                                 : json_pack("{s:b,s:o}", "started", true, "path", json_text(path));
    g_autofree char *text = json_dumps(line, JSON_COMPACT);
    dprintf(fd, "%s\n", text);
}

static void show_progress(const struct recording *recording)
{
    Result__Status status = progress_status(recording);
    g_autofree char *size = g_format_size(result_writer_bytes(recording->writer));
    g_autofree char *lost = g_strdup_printf(", %" G_GUINT64_FORMAT " lost", status.lost_samples);
    g_autofree char *line = g_strdup_printf(
        "hotline: %s %.1f s, %" G_GUINT64_FORMAT " samples%s, %s",
        recording->paused ? "paused at" : "recording for", seconds_from_ns(status.elapsed_ns),
        status.samples, status.lost_samples ? lost : "", size);
    status_line_show(line, recording->options->command != NULL);
}

static void print_opening(const struct recording *recording)
{
    g_autofree char *name = text_printable(recording->path ? recording->path : "standard output");
    fprintf(stderr, "hotline: %s %s with the %s source into %s\n",
            recording->paused ? "paused, ready to sample" : "sampling",
            recording->plan->events[0].name, capture_source_name(recording->capture), name);
    if (!recording->path)
        return;
    g_autofree char *path = g_canonicalize_filename(recording->path, NULL);
    const char *words[] = {"hotline", "ctl", recording->paused ? "resume" : "pause", path};
    g_autofree char *command = text_command_line(words, G_N_ELEMENTS(words));
    g_autofree char *printable = text_printable(command);
    fprintf(stderr, "hotline: to pause, resume, mark or stop from another console: %s\n",
            printable);
}

// Returns whether the result was written to its end.
static bool record(struct recording *recording)
{
    bool quiet = recording->options->quiet;
    bool on_terminal = !quiet && isatty(STDERR_FILENO);
    if (!quiet)
        print_opening(recording);
    signals_on_leaving(status_line_remove);
    loop_run(recording, on_terminal ? show_progress : NULL);
    status_line_remove();
    const struct error *failure = result_writer_failure(recording->writer);
    // The file may have had no room to say so itself.
    if (failure && (failure->code == CODE_DISK_FULL || !recording->path))
        error_print(failure);
    return !failure || failure->code != CODE_DISK_FULL;
}

static int wait_for_command(struct launch *launch, bool quiet)
{
    if (launch_has_ended(launch))
        return launch_wait(launch);
    // Ctrl-C is the command's to act on. Another SIGTERM ends the wait, and leaves it running.
    signals_yield_to_terminate();
    if (!quiet)
        fprintf(stderr, "hotline: the result is finished; waiting for pid %d to end\n",
                launch->pid);
    return launch_wait(launch);
}

static int refuse(struct error *error, const struct record_options *options, struct launch *launch)
{
    notify(options, error, NULL);
    bool never_ran = error->code == CODE_TARGET_EXEC_FAILED;
    bool interrupted = error->code == CODE_INTERRUPTED;
    int own_status = command_finish(error);
    int command_status = launch->pid ? launch_wait(launch) : 0;
    if (interrupted)
        signals_unblock();
    if (never_ran)
        return launch->pid ? command_status : EXIT_CANNOT_RUN;
    return options->command && own_status != EXIT_USAGE ? EXIT_OWN_FAILURE : own_status;
}

static int run_with(const struct record_options *options)
{
    struct recording recording;
    struct error *error = recorder_open(options, &recording);
    if (error) {
        recorder_close(&recording);
        return refuse(error, options, &recording.launch);
    }
    notify(options, NULL, recording.path);
    bool whole = record(&recording);
    g_autofree char *path = g_strdup(recording.path);
    recorder_close(&recording);
    if (path && !options->quiet)
        report_print_closing(path);
    if (!options->command)
        return whole ? EXIT_SUCCESS : EXIT_FAILURE;
    int status = wait_for_command(&recording.launch, options->quiet);
    return whole || status ? status : EXIT_OWN_FAILURE;
}

static int run(int argc, char **argv)
{
    struct record_options options = RECORD_OPTIONS_INIT;
    AUTO_REMOTE struct remote remote = {0};
    int status = EXIT_SUCCESS;
    struct error *error = parse(argc, argv, &options, &remote);
    if (!error && remote.url)
        error = remote_record(&remote, &options, &status);
    if (error)
        status = refuse(error, &options, &(struct launch){0});
    else if (!remote.url)
        status = run_with(&options);
    record_options_clear(&options);
    return status;
}

const struct command record_command = {
    .name = "record",
    .arguments = "[OPTION]... [--] COMMAND [ARG]... | --pid PID | --name NAME | --system",
    .summary = "Profile a command, or processes that are already running",
    .option_tables =
        (const struct option_spec *const[]){record_option_table, remote_option_table, NULL},
    .run = run,
};
