// One unit's line table. libdw sorts the rows of all its sequences together, so those of functions
// that the linker discarded, which start at address 0, get mixed into real code; and it reads past
// the checksums of files. `bytes` starts at the table's header.
#pragma once

#include "base/bytes.h"

#define MD5_SIZE 16

struct line_table;

struct line_row {
    uint64_t address;
    uint32_t file_number, line;
};

// Sequences that start below `lowest_code` are left out, and so is whatever follows damage.
struct line_table *line_table_read(struct bytes bytes, uint64_t lowest_code);
void line_table_destroy(struct line_table *table); // accepts NULL

// NULL if no sequence covers the address. Where a linker has folded functions, several do: the
// one that starts nearest to the line `defined_at` is taken.
const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_addr,
                                       uint32_t defined_at);

// False if the file with this number has no checksum, as none has before DWARF 5.
bool line_table_checksum(struct bytes bytes, uint64_t file_number, uint8_t checksum[MD5_SIZE]);
