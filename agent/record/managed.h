// Has a pipeline's stacks show the functions of managed runtimes, and writes those to its result.
#pragma once

#include "record/pipeline.h"
#include "runtimes/runtimes.h"

struct managed;

// The last two are as for runtimes_create().
struct managed *managed_start(struct pipeline *pipeline, struct result_writer *writer,
                              int python_map_fd, enum runtime_kind adjusted);
struct runtimes *managed_runtimes(const struct managed *managed);

// Writes the last names and the diagnoses, and frees it. Call it before naming_finish().
void managed_finish(struct managed *managed);
