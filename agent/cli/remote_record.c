#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "cli/status_line.h"
#include "result/file.h"
#include "views/render.h"

#define POLL_NS (NS_PER_S / 4)
// The recording goes on without us, so a break in the network this short does not end the wait.
#define OUTAGE_NS (10 * NS_PER_S)

static volatile sig_atomic_t is_ending;

static void note_ending(G_GNUC_UNUSED int signal)
{
    is_ending = true;
}

// The first such signal stops the recording, and a second one ends us even if the agent is silent.
static void catch_endings(void)
{
    const struct sigaction once = {.sa_handler = note_ending,
                                   .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // as it is under nohup
        sigaction(SIGHUP, &once, NULL);
}

static bool is_in_state(const json_t *reply, enum profile_state state)
{
    return g_strcmp0(json_string_value(json_object_get(reply, "state")),
                     profile_state_names[state]) == 0;
}

static void show_progress(const json_t *status)
{
    g_autofree char *size = g_format_size(json_integer_value(json_object_get(status, "bytes")));
    g_autofree char *line =
        g_strdup_printf("hotline: %s %.1f s, %" JSON_INTEGER_FORMAT " samples, %s",
                        is_in_state(status, PROFILE_PAUSED) ? "paused at" : "recording for",
                        json_number_value(json_object_get(status, "elapsed_s")),
                        json_integer_value(json_object_get(status, "samples")), size);
    status_line_show(line, false);
}

// Until the agent says that nobody is recording the result any more.
static struct error *follow(const struct remote *remote, const char *id, bool quiet)
{
    for (uint64_t heard_ns = clock_now_ns();;) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        g_autoptr(json_t) status = NULL;
        AUTO_ERROR error =
            remote_control(remote, id, is_ending ? CONTROL_STOP : CONTROL_STATUS, NULL, &status);
        if (error ? error->code == CODE_CONFLICT : is_in_state(status, PROFILE_FINISHED))
            return NULL;
        if (!error) {
            heard_ns = clock_now_ns();
            if (!quiet)
                show_progress(status);
        } else if ((error->code != CODE_UNREACHABLE && error->code != CODE_BUSY) ||
                   clock_now_ns() > heard_ns + OUTAGE_NS) {
            g_autofree char *address = remote_address(remote);
            return error_with_fix(g_steal_pointer(&error),
                                  "the recording may go on: hotline ctl --agent %s stop %s",
                                  address, id);
        }
    }
}

static void print_opening(const json_t *started, const char *id)
{
    g_autofree char *shown = text_printable(id);
    g_autoptr(GString) notes = g_string_new(NULL);
    render_diagnoses(json_object_get(started, "diagnostics"), report_width(stderr), notes);
    fprintf(stderr, "hotline: recording into %s on the agent; Ctrl-C stops\n%s", shown, notes->str);
}

static void print_closing(const struct remote *remote, const char *id, const struct view *view,
                          const json_t *summary)
{
    g_autoptr(GString) text = view_render(view, summary, VIEW_FORMAT_TEXT, report_width(stderr));
    g_autofree char *address = remote_address(remote);
    const char *words[] = {"hotline", "report", "--agent", address, id, "--view", "bottom-up"};
    g_autofree char *command = text_command_line(words, G_N_ELEMENTS(words));
    g_autofree char *shown = text_printable(command);
    fprintf(stderr, "%s\nNext: %s\n", text->str, shown);
}

static struct error *conclude(const struct remote *remote, const char *id, bool quiet, int *status)
{
    const struct view *view = NULL;
    TRY(view_find("summary", &view));
    g_autoptr(json_t) summary = NULL;
    TRY(remote_view(remote, id, view->name, &QUERY_DEFAULTS, &summary));
    *status = (int)json_integer_value(json_object_get(summary, "exit_status"));
    if (!quiet)
        print_closing(remote, id, view, summary);
    if (is_in_state(summary, PROFILE_INTERRUPTED))
        return error_new(CODE_INTERRUPTED,
                         "look for a full disk or a killed process on that machine",
                         "the agent's recorder died; %s holds what it had written", id);
    return NULL;
}

static struct error *record_there(const struct remote *remote, const struct record_options *options,
                                  FILE *copy, int *status)
{
    // From before the start, or an early Ctrl-C would leave a recording that nobody stops.
    catch_endings();
    g_autoptr(json_t) started = NULL;
    TRY(remote_start(remote, options, &started));
    const char *id = json_string_value(json_object_get(started, "id"));
    if (!options->quiet)
        print_opening(started, id);
    struct error *error = follow(remote, id, options->quiet);
    status_line_remove();
    TRY(error);
    if (copy)
        TRY(remote_download(remote, id, copy));
    if (copy && fflush(copy) != 0)
        return error_new(CODE_DISK_FULL, "free some space; the agent keeps its own copy",
                         "cannot write %s: %m", options->output);
    return conclude(remote, id, options->quiet, status);
}

// The copy is made first, so that a bad name costs no recording.
struct error *remote_record(const struct remote *remote, const struct record_options *options,
                            int *status)
{
    int fd = -1;
    if (options->output)
        TRY(result_create(options->output, &fd));
    g_autoptr(FILE) copy = options->output ? fdopen(fd, "w") : NULL;
    struct error *error = record_there(remote, options, copy, status);
    if (error && copy && strcmp(options->output, "-") != 0 && ftell(copy) == 0)
        unlink(options->output);
    return error;
}
