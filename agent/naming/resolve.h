// Adds names, lines, code and sources to an existing result. The file only grows, by records that
// replace earlier ones, and never by one that says less than the result knew.
#pragma once

#include "naming/naming.h"

// What came of it, for a person to read.
struct resolve_outcome {
    GPtrArray *changes;   // of char *
    GPtrArray *diagnoses; // of what is still missing where it matters
};

// The caller provides the outcome's arrays.
struct error *resolve_result(const char *path, const struct naming_options *options,
                             const struct resolve_outcome *outcome);
