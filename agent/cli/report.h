// Views on a terminal.
#pragma once

#include <stdio.h>

#include "views/views.h"

// The terminal's columns, or 0 if the stream is not one.
unsigned report_width(FILE *stream);

// To standard output. Diagnoses have no place in CSV, so there they go to standard error.
struct error *report_print(const struct view *view, const json_t *reply, enum view_format format);

// Prints a result's top hotspots, its diagnoses and what to type next to standard error.
void report_print_closing(const char *result_path);
