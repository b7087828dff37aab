// One archive for a bug report. It holds no environment, command line, token or source text.
#pragma once

#include "diagnose/error.h"

// Writes a gzipped tar archive to `fd`: the report as JSON and as text, the logs (an object of
// texts), the events and the kernel's settings.
struct error *doctor_write_bundle(int fd, const json_t *report, const char *text, json_t *logs);
