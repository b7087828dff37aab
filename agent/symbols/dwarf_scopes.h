// Which functions of a unit, and which inlined calls of a function, cover which addresses.
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct scope {
    Dwarf_Die die;
    uint32_t caller;      // one more than the index of the scope it is inlined in; 0 for none
    const char *path;     // of an inlined call, once it is needed
    uint32_t line;        // of that call, or of a function's heading
    struct scopes *calls; // of a function, once they are needed
};

struct scopes {
    GArray *all;    // struct scope
    GArray *ranges; // symbols/ranges.h; the values index `all`
};

// Ranges below `lowest_code` are those of functions that the linker discarded.
struct scopes *scopes_of_functions(Dwarf_Die *unit, uint64_t lowest_code);
struct scopes *scopes_of_inlined_calls(Dwarf_Die *function);
void scopes_destroy(struct scopes *scopes); // accepts NULL

// The innermost one, or NULL.
struct scope *scopes_find(const struct scopes *scopes, uint64_t elf_addr);

// Adds the address ranges of an entry, and tells whether there were any.
bool die_add_ranges(Dwarf_Die *die, uint64_t lowest_code, GArray *ranges, uint32_t value);
