// Opens the DWARF of an ELF file. libdw would unpack every compressed section, slowly and not from
// zstd, so those that lines and inline chains need are unpacked here into an ELF image of their
// own.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/mapped_elf.h"

struct dwarf_file {
    Dwarf *dwarf;                      // NULL if it cannot be read
    const struct mapped_elf *sections; // holds them uncompressed
    struct mapped_elf *unpacked;
};

// `file` must outlive the result.
struct dwarf_file dwarf_file_open(const struct mapped_elf *file);
void dwarf_file_close(struct dwarf_file *file);

struct dwarf_section {
    const char *name; // after ".debug_"
    uint32_t method;  // of compression; 0 for none
    struct bytes bytes;
    uint64_t size; // once unpacked
};

// An ELF file of up to ten sections. NULL if one is damaged, or they need a quarter of all memory.
GBytes *dwarf_image_build(uint16_t machine, const struct dwarf_section *sections, size_t count);
