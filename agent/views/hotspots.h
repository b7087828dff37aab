// The table of hotspots, which the summary and the callers view show parts of.
#pragma once

#include "views/views.h"

// Sets the page of `rows` that the query asks for, with `row_count`, `offset` and `group_by`.
struct error *hotspots_fill(struct selection *selection, size_t default_limit, json_t *reply);

// Sets a group's `name`, and what else tells it from the others.
void hotspots_identify(struct selection *selection, enum group_by by, const struct tally_row *row,
                       json_t *out);

// The row of one function.
json_t *hotspots_row_of(struct selection *selection, uint32_t function);

// `reply` is the view's, which says what is measured.
void hotspots_print(const json_t *reply, const json_t *rows, unsigned width, GString *out);
