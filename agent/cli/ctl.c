#include "base/cleanup.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "result/file.h"
#include "result/reader.h"

extern const struct command ctl_command;

enum { FORMAT_TEXT, FORMAT_JSON };

static const struct option_spec ctl_option_table[] = {
    {"format", 0, OPTION_CHOICE, 0, "FORMAT", "how to print the state",
     (const char *const[]){"text", "json", NULL}},
    {0},
};

static const struct option_spec verb_spec = {"the action", .type = OPTION_CHOICE,
                                             .choices = control_verb_names};

// The newest that is being recorded, since a finished one may have been written more recently.
static struct error *locate_recording(const char *given, char **path)
{
    g_autoptr(GPtrArray) entries = NULL;
    if (!given)
        TRY(result_list(NULL, &entries));
    for (unsigned i = 0; entries && i < entries->len; i++) {
        const struct result_entry *entry = entries->pdata[i];
        AUTO_FD int fd = -1;
        AUTO_ERROR unreadable = result_open_to_read(entry->path, &fd);
        if (!unreadable && result_is_being_recorded(fd))
            return result_locate(entry->path, path);
    }
    return result_locate(given, path);
}

// In `mark WORD`, the word is the mark's name unless it names a result.
static bool names_result(const char *word, const struct remote *remote)
{
    g_autofree char *path = NULL;
    AUTO_ERROR missing = remote->url ? NULL : result_locate(word, &path);
    return path != NULL;
}

static struct error *send_request(char **words, const struct remote *remote, json_t **reply)
{
    unsigned count = g_strv_length(words);
    enum control_verb verb = CONTROL_STATUS;
    if (count > 0)
        TRY(option_assign(&verb_spec, &verb, words[0]));
    if (count == 0 || count > (verb == CONTROL_MARK ? 3U : 2U))
        return error_new(CODE_USAGE,
                         "write: hotline ctl pause|resume|stop|status|mark [RESULT] [TEXT]", "%s",
                         count ? "too many arguments" : "no action was given");
    const char *result = words[1], *text = count == 3 ? words[2] : NULL;
    if (verb == CONTROL_MARK && count == 2 && !names_result(result, remote))
        text = g_steal_pointer(&result);
    if (remote->url)
        return remote_control(remote, result, verb, text, reply);
    g_autofree char *path = NULL;
    TRY(locate_recording(result, &path));
    return control_send(path, verb, text, reply);
}

static void print_state(const json_t *reply)
{
    const char *state = json_string_value(json_object_get(reply, "state"));
    g_autofree char *printable = text_printable(state ? state : "");
    g_autofree char *size =
        g_format_size((guint64)json_integer_value(json_object_get(reply, "bytes")));
    printf("%s: %.1f s elapsed, %.1f s paused, %lld samples, %lld lost, %s\n", printable,
           json_number_value(json_object_get(reply, "elapsed_s")),
           json_number_value(json_object_get(reply, "paused_s")),
           json_integer_value(json_object_get(reply, "samples")),
           json_integer_value(json_object_get(reply, "lost_samples")), size);
}

static struct error *control(int argc, char **argv)
{
    int format = FORMAT_TEXT;
    AUTO_REMOTE struct remote remote = {0};
    const struct option_set sets[] = {
        {ctl_option_table, &format}, {remote_option_table, &remote}, {0}};
    g_auto(GStrv) words = NULL;
    TRY(command_parse(&ctl_command, sets, argc, argv, &words));
    g_autoptr(json_t) reply = NULL;
    TRY(send_request(words, &remote, &reply));
    if (format == FORMAT_TEXT)
        print_state(reply);
    else if (json_dumpf(reply, stdout, JSON_REAL_PRECISION(9)) == 0)
        putchar('\n');
    return NULL;
}

static int run(int argc, char **argv)
{
    return command_finish(control(argc, argv));
}

const struct command ctl_command = {
    .name = "ctl",
    .arguments = "pause|resume|stop|status|mark [RESULT] [TEXT]",
    .summary = "Control a recording from another console",
    .option_tables =
        (const struct option_spec *const[]){ctl_option_table, remote_option_table, NULL},
    .run = run,
};
