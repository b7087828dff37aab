// What the source and assembly views share: their subject, the figures of a row, and why there may
// be no lines.
#pragma once

#include "views/views.h"

// Names the subject in the reply, and sets empty rows. 0, with a diagnosis, if there is none.
uint32_t code_subject(struct selection *selection, json_t *reply, GPtrArray *diagnoses);

// The tallies of one key for each sampled event.
struct code_figures;

struct code_figures *code_figures_create(struct selection *selection, tally_key *key,
                                         void *context);
void code_figures_destroy(struct code_figures *figures);

// The keys that any event has, as uint64_t in rising order.
GArray *code_figures_keys(const struct code_figures *figures);

// A row with its figures, `events`, `file` and `line`.
json_t *code_row(const struct code_figures *figures, uint64_t key, uint32_t file, uint32_t line);

// NULL if the recorder wrote none.
const Result__ModuleReport *module_report_of(const struct profile *profile, uint32_t module);

// A table in which rows without samples have no figures.
void code_print(const json_t *reply, const struct column *columns, unsigned width, GString *out);
