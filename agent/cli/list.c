#include "cli/command.h"
#include "cli/remote.h"
#include "cli/report.h"

static const struct option_spec list_table[] = {
    {"format", 'f', OPTION_CHOICE, 0, "FORMAT", "how to print it", view_format_names},
    {0},
};

extern const struct command list_command;

static struct error *list(int argc, char **argv)
{
    int format = VIEW_FORMAT_TEXT;
    AUTO_REMOTE struct remote remote = {0};
    const struct option_set sets[] = {{list_table, &format}, {remote_option_table, &remote}, {0}};
    g_auto(GStrv) words = NULL;
    TRY(command_parse(&list_command, sets, argc, argv, &words));
    if (g_strv_length(words) > (remote.url ? 0 : 1))
        return error_new(CODE_USAGE, "name one folder, or an agent", "unexpected '%s'",
                         words[remote.url ? 0 : 1]);
    g_autoptr(json_t) reply = NULL;
    TRY(remote.url ? remote_list(&remote, &reply) : views_list(words[0], &reply));
    return report_print(&list_view, reply, format);
}

static int run(int argc, char **argv)
{
    return command_finish(list(argc, argv));
}

const struct command list_command = {
    .name = "list",
    .arguments = "[FOLDER] [OPTION]...",
    .summary = "List the results in a folder, the newest first",
    .option_tables = (const struct option_spec *const[]){list_table, remote_option_table, NULL},
    .run = run,
};
