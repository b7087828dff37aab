#include "cli/command.h"
#include "server/agent.h"

extern const struct command serve_command;

static struct error *serve(struct serve_options *options, int argc, char **argv)
{
    g_auto(GStrv) words = NULL;
    TRY(command_parse(&serve_command, (struct option_set[]){{serve_option_table, options}, {0}},
                      argc, argv, &words));
    if (*words)
        return error_new(CODE_USAGE, "name the folder of results with --results DIR",
                         "serve takes no argument such as '%s'", *words);
    TRY(serve_options_settle(options));
    return agent_serve(options);
}

static int run(int argc, char **argv)
{
    struct serve_options options;
    serve_options_init(&options);
    struct error *error = serve(&options, argc, argv);
    serve_options_clear(&options);
    return command_finish(error);
}

const struct command serve_command = {
    .name = "serve",
    .arguments = "[OPTION]...",
    .summary = "Serve results, recording and the viewer over HTTP",
    .option_tables = (const struct option_spec *const[]){serve_option_table, NULL},
    .run = run,
};
