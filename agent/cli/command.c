#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec help_table[] = {
    {"help", 'h', OPTION_FLAG, 0, NULL, "show this help"},
    {0},
};

static void print_help(const struct command *command)
{
    printf("Usage: hotline %s %s\n\n%s\n\n", command->name, command->arguments, command->summary);
    for (const struct option_spec *const *table = command->option_tables; table && *table; table++)
        options_print_help(*table, stdout);
    options_print_help(help_table, stdout);
}

struct error *command_parse(const struct command *command, const struct option_set *sets, int argc,
                            char **argv, GStrv *words)
{
    bool help = false;
    g_autoptr(GArray) all = g_array_new(TRUE, TRUE, sizeof(struct option_set));
    for (; sets->table; sets++)
        g_array_append_vals(all, sets, 1);
    g_array_append_vals(all, &(struct option_set){help_table, &help}, 1);

    bool launches = strstr(command->arguments, "COMMAND") != NULL;
    TRY(options_parse((struct option_set *)all->data, argc, argv, launches, words));
    if (help) {
        print_help(command);
        exit(EXIT_SUCCESS);
    }
    return NULL;
}

int command_finish(struct error *error)
{
    if (!error)
        return EXIT_SUCCESS;
    int status = error->code == CODE_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    error_print(error);
    error_free(error);
    return status;
}
