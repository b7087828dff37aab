// JSON replies as text for a terminal and as CSV. Text from a target is made harmless in both.
#pragma once

#include "views/views.h"

// A width of 0 is no limit.
void render_table(const json_t *rows, const struct column *columns, unsigned width, GString *out);

// One value as a table would show it.
char *render_cell(const json_t *value, enum cell_kind kind);

// A column for each field of the rows; the fields of an object are `a.b`.
void render_csv(const json_t *rows, GString *out);

// `text` after `lead`, wrapped under its own first word.
void render_paragraph(const char *lead, const char *text, unsigned width, GString *out);

// Wraps the lines that are too wide.
void render_rewrap(GString *text, unsigned width);

void render_diagnoses(const json_t *diagnostics, unsigned width, GString *out);
