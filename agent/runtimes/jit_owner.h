// Opens the files in which one process names its code, and no others. Anyone may put a file in /tmp
// under that process's number, and an earlier process with the same number may have left one.
#pragma once

#include "process/process.h"

struct jit_owner {
    struct process *process;
    uint64_t since_ns;        // a file last written before this is stale
    const char **why_unnamed; // gets constant words when a file is refused
};

struct jit_owner jit_owner_of(struct process *process, const char **why_unnamed);

// -1 unless it is there and is the process's own.
int jit_owner_open(const struct jit_owner *owner, const char *path);
int jit_owner_open_perf_map(const struct jit_owner *owner);
// One that has been removed, and to which the process still writes.
int jit_owner_open_removed_perf_map(const struct jit_owner *owner);
bool jit_owner_has_perf_map(const struct jit_owner *owner); // however old

// All that runtimes write to /tmp when they are asked for names.
void jit_owner_remove_files(const struct jit_owner *owner);

// On CLOCK_MONOTONIC, and up to a few milliseconds early.
uint64_t jit_file_written_ns(int fd);
