// Makes an ELF file in memory from sections, each at the address of its offset, in one segment.
#pragma once

#include "symbols/mapped_elf.h"

// Section N, counting from 1, starts at N times this, and must end before the next.
#define BUILT_SECTION_SPACING 0x10000

struct built_section {
    const char *name;
    uint32_t type;
    const void *data;
    size_t size;
    uint32_t link; // a section's number
};

// The list ends with an empty section. Sections named ".text" or ".plt" are executable.
struct mapped_elf *elf_build(uint16_t machine, const struct built_section *sections);
