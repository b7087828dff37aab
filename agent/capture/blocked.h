// Looks at a blocked thread through /proc, without stopping it.
#pragma once

#include "capture/record.h"

#define SYSCALL_ARGUMENTS 6

struct blocked_thread {
    long syscall; // -1 where it is blocked outside one, as in a page fault
    uint64_t arguments[SYSCALL_ARGUMENTS];
    // Of the registers, only the stack pointer and program counter are known.
    struct captured_stacks stacks;
    uint8_t stack_bytes[];
};

// NULL if the thread is running, has ended or is not ours to read. Free it with g_free().
struct blocked_thread *blocked_thread_read(uint32_t pid, uint32_t tid);
