#include "cli/command.h"

extern const struct command record_command __attribute__((weak));
extern const struct command ctl_command __attribute__((weak));
extern const struct command report_command __attribute__((weak));
extern const struct command list_command __attribute__((weak));
extern const struct command diff_command __attribute__((weak));
extern const struct command export_command __attribute__((weak));
extern const struct command import_command __attribute__((weak));
extern const struct command resolve_command __attribute__((weak));
extern const struct command serve_command __attribute__((weak));
extern const struct command events_command __attribute__((weak));
extern const struct command doctor_command __attribute__((weak));
extern const struct command symbolizer_command __attribute__((weak));
extern const struct command reference_command __attribute__((weak));

const struct command *const commands[] = {
    &record_command, &ctl_command,        &report_command,    &list_command,  &diff_command,
    &export_command, &import_command,     &resolve_command,   &serve_command, &events_command,
    &doctor_command, &symbolizer_command, &reference_command, NULL,
};
const size_t command_slots = G_N_ELEMENTS(commands);
