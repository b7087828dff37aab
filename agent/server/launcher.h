// As whom, where and with what environment a request's command runs. It does not change once made.
#pragma once

#include "server/serve_options.h"

struct launcher {
    char *user; // NULL for the agent's own
    char *folder;
    GStrv environment; // NULL for the agent's own
};

struct error *launcher_init(struct launcher *launcher, const struct serve_options *options);
void launcher_clear(struct launcher *launcher);

// Ends the words of a `hotline record` with the command.
void launcher_add_command(const struct launcher *launcher, char **command, GPtrArray *words);
