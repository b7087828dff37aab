// Finds the file behind a mapping, wherever it can still be had.
#pragma once

#include "binary/binaries.h"
#include "process/process.h"

// Sets the mapping's `binary`, held for the caller, or its `assembly`, or neither. `process` is
// NULL for an import.
void mapped_file_find(struct binaries *binaries, struct process *process,
                      const struct mmap_record *record, struct mapping *mapping);
