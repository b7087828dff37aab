// Where functions start in code that has neither symbols nor unwind data: at the places that other
// code calls or takes the address of.
#pragma once

#include "symbols/mapped_elf.h"

// Sorted ranges (symbols/ranges.h) of one byte each.
GArray *entry_points_find(const struct mapped_elf *file);
