// The table of functions and lines that Go's runtime needs, and that stripping therefore leaves.
// Go 1.16 and later. What it gives points into the file.
#pragma once

#include "symbols/mapped_elf.h"

struct go_table;

// NULL if `file` is NULL or has no such table.
struct go_table *go_table_read(const struct mapped_elf *file);
void go_table_destroy(struct go_table *table); // accepts NULL

// Appends the functions to an array of struct symbol.
void go_table_symbols(const struct go_table *table, GArray *symbols);

#define GO_DEEPEST_CHAIN 64

struct go_frame {
    const char *name; // NULL for the function that holds the code
    const char *path; // NULL if unknown
    uint32_t line, first_line;
};

// Gives the depth of the inline chain, innermost first; 0 outside Go's code. Inlined functions are
// known since Go 1.18.
size_t go_table_chain(const struct go_table *table, uint64_t elf_addr,
                      struct go_frame frames[GO_DEEPEST_CHAIN]);
