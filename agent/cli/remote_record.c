#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/remote.h"
#include "result/file.h"
#include "views/views.h"

#define POLL_NS (NS_PER_S / 4)
#define ERASE_LINE "\r\033[K"

static void show_progress(const json_t *status)
{
    bool paused = g_strcmp0(json_string_value(json_object_get(status, "state")), "paused") == 0;
    fprintf(stderr, ERASE_LINE "hotline: %s %.1f s, %" JSON_INTEGER_FORMAT " samples\r",
            paused ? "paused at" : "recording for",
            json_number_value(json_object_get(status, "elapsed_s")),
            json_integer_value(json_object_get(status, "samples")));
}

// Until the agent says that nobody is recording the result any more.
static struct error *follow(const struct remote *remote, const char *id, const sigset_t *endings,
                            bool shows_progress)
{
    for (;;) {
        bool ending = sigtimedwait(endings, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0;
        g_autoptr(json_t) status = NULL;
        AUTO_ERROR error =
            remote_control(remote, id, ending ? CONTROL_STOP : CONTROL_STATUS, NULL, &status);
        if (error && error->code == CODE_CONFLICT)
            return NULL;
        if (error)
            return error_with_fix(g_steal_pointer(&error),
                                  "the recording may go on: hotline ctl --agent URL stop %s", id);
        if (shows_progress)
            show_progress(status);
    }
}

static struct error *conclude(const struct remote *remote, const char *id, bool quiet, int *status)
{
    const struct view *view = NULL;
    TRY(view_find("summary", &view));
    g_autoptr(json_t) summary = NULL;
    TRY(remote_view(remote, id, view->name, &QUERY_DEFAULTS, &summary));
    *status = (int)json_integer_value(json_object_get(summary, "exit_status"));
    if (quiet)
        return NULL;
    g_autoptr(GString) text = view_render(view, summary, VIEW_FORMAT_TEXT, 0);
    g_autofree char *shown = text_printable(id);
    fprintf(stderr, "%s\nNext: hotline report --agent URL %s --view bottom-up\n", text->str, shown);
    return NULL;
}

static struct error *record_there(const struct remote *remote, const struct record_options *options,
                                  FILE *copy, int *status)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    g_autofree char *id = NULL;
    TRY(remote_start(remote, options, &id));
    sigprocmask(SIG_BLOCK, &endings, &before);
    g_autofree char *shown = text_printable(id);
    if (!options->quiet)
        fprintf(stderr, "hotline: recording into %s on the agent; Ctrl-C stops\n", shown);
    bool on_terminal = !options->quiet && isatty(STDERR_FILENO);
    struct error *error = follow(remote, id, &endings, on_terminal);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (on_terminal)
        fputs(ERASE_LINE, stderr);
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
