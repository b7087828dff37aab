// Puts files into an address space as the kernel would report them.
#pragma once

#include "process/process.h"

// By device and inode, as the file is now. `path` is borrowed.
struct mmap_record mapped_record(const char *path, uint64_t start);

// Maps the file's executable segment, so that its ELF addresses lie `bias` higher.
struct binary *mapped_add(struct processes *processes, pid_t pid, const char *path, uint64_t bias);

// Of struct mapped_symbol: what the file exports.
struct mapped_symbol {
    char name[64];
    uint64_t elf_addr, size;
    bool is_function;
};
GArray *mapped_symbols(const struct binary *binary);
