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

// Inside inlined code this is the inlined function's line.
bool go_table_line(const struct go_table *table, uint64_t elf_addr, const char **path,
                   uint32_t *line);
