// The bounds of functions as unwind data gives them, which outlive stripping.
#pragma once

#include "symbols/mapped_elf.h"

// Sorted ranges (symbols/ranges.h), one for each entry of .eh_frame. Accepts NULL.
GArray *frame_ranges_read(const struct mapped_elf *file);
