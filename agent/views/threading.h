// The summary's account of how the threads used their time.
#pragma once

#include "profile/waits.h"
#include "views/views.h"

// Sets `histogram`, `finding` and `limit`, and `waits` and `openmp` where there are any.
void threading_summarise(struct selection *selection, json_t *summary);
void threading_print(const json_t *summary, unsigned width, GString *out);

// Deadlocks.
void threading_diagnose(struct selection *selection, GPtrArray *diagnoses);

// A row of the waits view, without its stacks.
json_t *waits_row(const struct profile *profile, const struct wait_group *group);
extern const struct view waits_view;
