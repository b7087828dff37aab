// A binary as this folder knows it.
#pragma once

#include <sys/stat.h>

#include "binary/elf_headers.h"

struct stored_binary {
    struct binary binary;
    int fd;
    struct stat when_opened;
    GArray *segments; // struct elf_segment; NULL if it never was readable
    unsigned holders;
    GQueue *idle;    // the set's open binaries that nobody holds, oldest first
    GList idle_link; // its data is set while it is in that queue
};

static inline struct stored_binary *stored_binary_of(const struct binary *binary)
{
    return (struct stored_binary *)binary;
}

// Takes over `fd`.
void stored_binary_open(struct stored_binary *stored, int fd);
void stored_binary_close(struct stored_binary *stored);

// Whether the file still has the size and the time that it had when it was opened.
bool stored_binary_is_unchanged(const struct stored_binary *stored, int fd);
