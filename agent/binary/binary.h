// One ELF file that some process has mapped, shared by all that map the same build at the same
// path. It is opened when it is first mapped, so deleting or replacing it later changes nothing.
//
// A binary lives as long as its `struct binaries`. Its descriptor stays open while anyone holds it,
// as every mapping does, and for a while after. One thread uses all of this.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "binary/architecture.h"

#define BUILD_ID_MAX 32

struct build_id {
    uint8_t size; // 0 for none
    uint8_t bytes[BUILD_ID_MAX];
};

// The later a failure is listed, the more it tells.
enum binary_state {
    BINARY_READABLE,
    BINARY_MISSING,     // deleted, or out of reach, before it could be opened
    BINARY_REPLACED,    // another file has taken its path
    BINARY_FORBIDDEN,   // we may not read it
    BINARY_MALFORMED,   // not a regular file, or not ELF
    BINARY_NO_RESOURCE, // out of descriptors
};

// Read-only outside this folder, but for the last fields.
struct binary {
    // As the target saw it, or "[vdso]". " (2)" is added to tell apart a second file with the same
    // path and build id.
    const char *path;
    const char *name; // the last part of the path
    struct build_id build_id;
    enum binary_state state;
    bool is_vdso;
    bool is_go;
    enum architecture architecture;
    uint64_t entry_elf_addr;

    uint32_t module_id; // for whoever writes the result; starts as 0
    // The unwinder's, destroyed when the descriptor is closed.
    void *unwind_tables;
    void (*unwind_tables_destroy)(void *tables);
};

// Borrowed, and -1 unless the binary is readable. It is a regular file, also for the vDSO.
// Read it with pread: a mapping of a file that shrinks would end the process.
int binary_fd(const struct binary *binary);

// Keeps the descriptor open. binary_hold() returns its argument.
struct binary *binary_hold(struct binary *binary);
void binary_release(struct binary *binary);

// Why it is not readable, in words that follow its path: "was replaced before it could be opened".
const char *binary_state_text(enum binary_state state);

// The ELF address of the first of `size` bytes mapped for execution from `file_offset`. A binary
// that never was readable has no known layout, and its addresses are file offsets.
uint64_t binary_mapped_elf_addr(const struct binary *binary, uint64_t file_offset, uint64_t size);

// False where the file holds no byte for the address.
bool binary_file_offset(const struct binary *binary, uint64_t elf_addr, uint64_t *file_offset);

// Reads up to `size` bytes of the file's image, and returns how many.
size_t binary_read(const struct binary *binary, uint64_t elf_addr, void *buffer, size_t size);
