// Turns another profiler's file into a result. The format is told from the first bytes, and any of
// them may be gzipped. A new format is a file and a row in import.c.
#pragma once

#include "naming/naming.h"

struct import_options {
    struct naming_options naming; // for formats that hold addresses instead of names
};

// Reads `fd`, which stays the caller's and may be a pipe, and finishes the result. `name` is for
// messages. After an error the result is of no use.
struct error *import_profile(int fd, const char *name, const struct import_options *options,
                             struct result_writer *writer);
