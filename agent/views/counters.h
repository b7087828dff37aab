// What other views take from the counters view.
#pragma once

#include "views/views.h"

// Sets the summary's `counters`: {"rows", "metrics"} as in the view, less the metrics that have no
// value.
void counters_summarise(struct selection *selection, json_t *summary);
void counters_print(const json_t *summary, unsigned width, GString *out);

// From a row's `events`, sets its `metrics` and the names of those that are `poor`.
void counters_extend_row(struct selection *selection, json_t *row);

// Events that never occurred, never had a counter, or had one only part of the time.
void counters_diagnose(struct selection *selection, GPtrArray *diagnoses);
