// The manual, the reference page and the shells' completion, all printed from the tables of
// commands and options.
#pragma once

#include "cli/command.h"

void reference_print_manual(void);
void reference_print_markdown(void);
void reference_print_bash(void);
void reference_print_zsh(void);

// Those that --help shows, as const struct command.
GPtrArray *reference_commands(void);

// Those that --help shows, as const struct option_spec.
GPtrArray *reference_options(const struct command *command);

// An option's values, joined by `separator`; NULL where it takes any.
char *reference_choices(const struct option_spec *option, const char *separator);
