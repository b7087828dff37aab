#include "cli/command.h"

extern const struct command record_command;
extern const struct command ctl_command;
extern const struct command report_command;
extern const struct command list_command;
extern const struct command diff_command;
extern const struct command export_command;
extern const struct command import_command;
extern const struct command resolve_command;
extern const struct command serve_command;
extern const struct command events_command;
extern const struct command doctor_command;
extern const struct command symbolizer_command;
extern const struct command reference_command;

const struct command *const commands[] = {
    &record_command, &ctl_command,        &report_command,    &list_command,  &diff_command,
    &export_command, &import_command,     &resolve_command,   &serve_command, &events_command,
    &doctor_command, &symbolizer_command, &reference_command, NULL,
};
