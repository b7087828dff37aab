// Finds the .dwo or .dwp file that holds the rest of a unit that was compiled with split DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_search.h"

// Start with the first three set.
struct split_search {
    struct opener *opener;
    const struct mapped_elf *author; // holds the skeletons
    const char *module_path;
    struct mapped_elf *package; // the caller destroys it
    bool tried_package;
    uint64_t unit_id;
};

// Sets `whole` to the unit's entry that has its functions: its own, unless it is a skeleton. False
// if a skeleton's file is missing or of another build.
bool split_find(struct split_search *search, Dwarf_Die *unit, Dwarf_Die *whole);
