#include "cli/command.h"
#include "cli/report.h"
#include "events/listing.h"
#include "views/views.h"

extern const struct command events_command;

struct events_options {
    enum view_format format;
    bool all;
};

static const struct option_spec option_table[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct events_options, format), "FORMAT",
     "how to print the list", view_format_names},
    {"all", 0, OPTION_FLAG, offsetof(struct events_options, all), NULL,
     "in text, also show the events that do not work here; a search always does"},
    {0},
};

static const struct column columns[] = {
    {"name", "Event", CELL_TEXT},
    {"kind", "Kind", CELL_TEXT},
    {"description", "Description", CELL_TEXT},
    {0},
};

static const struct view events_view = {.name = "events", .columns = columns};

// Text has one column for what an event is or why it is of no use here.
static void prepare_for_text(json_t *reply, bool all)
{
    json_t *rows = json_object_get(reply, "rows");
    for (size_t i = json_array_size(rows); i-- > 0;) {
        json_t *row = json_array_get(rows, i);
        const char *reason = json_string_value(json_object_get(row, "reason"));
        if (reason && all)
            json_object_set_new(row, "description", json_sprintf("Not available: %s", reason));
        else if (reason)
            json_array_remove(rows, i);
    }
}

static struct error *list(int argc, char **argv)
{
    struct events_options options = {0};
    g_auto(GStrv) words = NULL;
    TRY(command_parse(&events_command, (struct option_set[]){{option_table, &options}, {0}}, argc,
                      argv, &words));
    g_autofree char *search = g_strjoinv(" ", words);
    g_autoptr(json_t) reply = events_list(search);
    if (options.format == VIEW_FORMAT_TEXT)
        prepare_for_text(reply, options.all || *words);
    return report_print(&events_view, reply, options.format);
}

static int run(int argc, char **argv)
{
    return command_finish(list(argc, argv));
}

const struct command events_command = {
    .name = "events",
    .arguments = "[WORD]... [OPTION]...",
    .summary = "list or search the events that this machine has",
    .option_tables = (const struct option_spec *const[]){option_table, NULL},
    .run = run,
};
