// What an ELF file's headers say, read without trusting them and without mapping the file.
#pragma once

#include <gelf.h>
#include <glib.h>

#include "binary/binary.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

struct elf_segment {
    uint64_t elf_addr, file_offset, file_size;
    bool executable;
};

struct elf_summary {
    struct build_id build_id;
    enum architecture architecture;
    uint64_t entry_elf_addr;
    bool is_go;
    GArray *segments; // the loaded ones; the caller frees it
};

// Reads with pread, on demand. NULL unless it is an ELF file with a sane number of sections.
Elf *elf_headers_open(int fd);

// False if it is not an ELF file.
bool elf_headers_summarise(int fd, struct elf_summary *summary);

// NULL unless the section has bytes in the file.
Elf_Scn *elf_headers_section(Elf *elf, const char *name, GElf_Shdr *header);

bool build_id_equal(const struct build_id *a, const struct build_id *b);

// In hexadecimal. The caller frees it.
char *build_id_text(const struct build_id *build_id);
