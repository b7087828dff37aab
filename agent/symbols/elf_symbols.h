// Lists the defined symbols of an ELF file. Names point into the file.
#pragma once

#include "symbols/mapped_elf.h"

struct symbol {
    const char *name;
    uint64_t start, size;
    uint8_t type, binding; // STT_*, STB_*
    const char *source;    // the file that a local symbol is private to, or NULL
};

// Appends those of its SHT_SYMTAB or SHT_DYNSYM table to an array of struct symbol, and tells
// whether it has such a table. Accepts a NULL file.
bool elf_symbols_read(const struct mapped_elf *file, uint32_t table_type, GArray *symbols);
