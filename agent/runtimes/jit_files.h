// The two files in which JIT compilers name their code. Both grow while they are read, and both are
// hostile input. A reader goes on from where it stopped, and does a bounded amount of work a call.
#pragma once

#include <stdbool.h>

#include "runtimes/code_map.h"

struct jit_file {
    int fd; // -1 until it is opened
    uint64_t offset;
    uint64_t next_time_ns; // of the jitdump record at the offset, where that has been seen
    bool is_within_line;   // the offset of a perf map lies in a line that is too long to read
    const char *flaw;      // constant words for what was left out of a perf map, or NULL
};

// Lines of "START SIZE NAME". They have no times, but the file tells when the last was written, so
// that one can be left for later. True if it stopped at the end, or at that line.
bool perf_map_read(struct jit_file *file, bool with_last_line, struct code_map *map);

// Applies the records up to `until_ns`. True if it stopped at the end.
bool jitdump_read(struct jit_file *file, uint64_t until_ns, struct code_map *map);
