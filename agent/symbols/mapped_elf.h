// An ELF file in memory, with checked access to its sections and its image. A file that shrinks
// while it is mapped kills the process, so only the symbolizer's worker uses this.
#pragma once

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "binary/elf_headers.h"

struct mapped_elf {
    Elf *elf;
    GElf_Ehdr header;
    GBytes *contents;
    GArray *segments; // GElf_Phdr
    struct build_id build_id;
    struct stat status; // of a mapped file, as it was then
};

// Each gives NULL for what is not ELF. The first takes over `fd`, which may be -1, and the second
// `contents`, which libelf must be able to write to.
struct mapped_elf *mapped_elf_open(int fd);
struct mapped_elf *mapped_elf_from_bytes(GBytes *contents);
void mapped_elf_destroy(struct mapped_elf *file); // accepts NULL

typedef struct mapped_elf mapped_elf_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mapped_elf_guard, mapped_elf_destroy)
#define AUTO_MAPPED_ELF g_autoptr(mapped_elf_guard)

struct elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
    struct bytes bytes; // as stored; none where a debug file leaves them out
};

// Steps through the sections, from a zeroed `section`.
bool mapped_elf_next_section(const struct mapped_elf *file, struct elf_section *section);

// The bytes of the section with this name; none if `file` is NULL or lacks it. `address` may be
// NULL.
struct bytes mapped_elf_section(const struct mapped_elf *file, const char *name, uint64_t *address);

// NULL if there is none.
const GElf_Phdr *mapped_elf_segment(const struct mapped_elf *file, uint32_t type);

// From an address to the end of what the file holds of its segment.
struct bytes mapped_elf_image(const struct mapped_elf *file, uint64_t elf_addr);

// The executable section, or failing that segment, around an address.
bool mapped_elf_code_bounds(const struct mapped_elf *file, uint64_t elf_addr, uint64_t *start,
                            uint64_t *end);

// The address of the code at an offset of the binary. `file` may also be its debug file.
uint64_t mapped_elf_address_of_offset(const struct mapped_elf *file, uint64_t file_offset);

// The description of the first note of this owner and type.
struct bytes mapped_elf_note(const struct mapped_elf *file, const char *owner, uint32_t type);

bool mapped_elf_has_dwarf(const struct mapped_elf *file); // accepts NULL
bool mapped_elf_has_code(const struct mapped_elf *file);

static inline uint64_t written_unix_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

struct build_id build_id_from(const uint8_t *bytes, size_t size);
