// A subcommand of `hotline`. Each lives in a file of its own and has a row in commands.c.
#pragma once

#include "options/options.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *arguments; // "[RESULT] [OPTION]..."
    const char *summary;   // NULL hides the command
    // For --help, the manual and completion. Ends with NULL.
    const struct option_spec *const *option_tables;
    // argv[0] is the command's name. Returns the exit status.
    int (*run)(int argc, char **argv);
};

// Ends with NULL.
extern const struct command *const commands[];

// options_parse(), which also answers -h and --help by printing the command's help and exiting.
struct error *command_parse(const struct command *command, const struct option_set *sets, int argc,
                            char **argv, GStrv *words);

// Prints and frees the error, if any, and gives the exit status that goes with it.
int command_finish(struct error *error);
