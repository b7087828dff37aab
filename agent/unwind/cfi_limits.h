// libdw allocates for the highest register that a table names, and again for each state that it
// remembers, so a few damaged bytes can cost gigabytes. This looks through a table for such.
#pragma once

#include <libelf.h>
#include <stdbool.h>

// Of a 64-bit, little-endian file's .eh_frame or .debug_frame, entry by entry.
bool cfi_exceeds_limits(Elf_Data *table, bool is_eh_frame);
