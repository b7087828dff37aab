// A .dwp file holds the split debug info of many units. libdw reads only .dwo files, so one is
// made in memory for each unit that is needed.
#pragma once

#include "symbols/mapped_elf.h"

// A descriptor of the .dwo file with this id, or -1 if `package` is NULL or lacks it.
int dwarf_package_extract(const struct mapped_elf *package, uint64_t unit_id);
