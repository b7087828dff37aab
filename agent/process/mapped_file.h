// Finds the file behind a mapping, wherever it can still be had.
#pragma once

#include "binary/binaries.h"
#include "process/process.h"

// Held for the caller; NULL for memory that is no binary's. `process` is NULL for an import.
struct binary *mapped_file_get(struct binaries *binaries, struct process *process,
                               const struct mmap_record *record);
