// The units of a module's DWARF: which one covers an address, and its files and lines. Paths live
// as long as the units, and equal ones are the same pointer.
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/line_table.h"

struct unit {
    Dwarf_Die die; // has the line table, also where the rest is in a split file
    // NULL until needed.
    struct scopes *functions;
    struct line_table *lines;
    GHashTable *paths; // libdw's name of a file -> its path
};

struct dwarf_units;

// `file` is the DWARF of `elf`, and must outlive the units.
struct dwarf_units *units_create(const struct dwarf_file *file, const struct mapped_elf *elf);
void units_destroy(struct dwarf_units *units);

// Each gives NULL if there is none.
struct unit *units_at(struct dwarf_units *units, uint64_t elf_addr);
struct unit *units_by_handle(struct dwarf_units *units, Dwarf_CU *handle);
const char *units_path(struct dwarf_units *units, struct unit *unit, uint64_t number);

// `whole` is the unit's own entry, or that of its split file.
void units_index_functions(struct dwarf_units *units, struct unit *unit, Dwarf_Die *whole);

// In the innermost inlined function. Leaves its results alone where there is no line.
// `defined_at` is as for line_table_find().
void units_line(struct dwarf_units *units, uint64_t elf_addr, uint32_t defined_at,
                const char **path, uint32_t *line);

bool units_checksum(struct dwarf_units *units, const char *path, uint8_t checksum[MD5_SIZE]);

// A name that is relative to where the unit was compiled. The caller frees it.
char *unit_full_path(struct unit *unit, const char *name);
