// Machine code to be read: a binary's, by ELF address, or what a JIT compiler has put in the memory
// of a running process, by runtime address. The latter may have changed since the sample.
#pragma once

#include <sys/uio.h>

#include "binary/binary.h"

struct machine_code {
    enum architecture architecture;
    const struct binary *binary;
    pid_t tid; // where there is no binary
};

static inline struct machine_code machine_code_of(const struct binary *binary)
{
    return (struct machine_code){binary->architecture, binary};
}

// Up to `size` bytes; returns how many.
static inline size_t machine_code_read(const struct machine_code *code, uint64_t addr, void *buffer,
                                       size_t size)
{
    if (code->binary)
        return binary_read(code->binary, addr, buffer, size);
    ssize_t count = process_vm_readv(code->tid, &(struct iovec){buffer, size}, 1,
                                     &(struct iovec){(void *)addr, size}, 1, 0);
    return count > 0 ? (size_t)count : 0;
}
