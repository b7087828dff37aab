// Well-known pieces of C libraries that unwind tables leave out, told by their machine code.
#pragma once

#include "binary/binary.h"

enum landmark {
    LANDMARK_NONE,
    LANDMARK_SIGNAL_RETURN,
    LANDMARK_FIBER_ROOT,  // what a fiber's first function returns to
    LANDMARK_THREAD_ROOT, // follows the first call of a new thread
    LANDMARK_LAUNCHER,    // follows the call of main, or of a thread's function
};

// The landmark that begins at this address.
enum landmark landmark_at(const struct binary *binary, uint64_t elf_addr);

// Whether a thread at this address is anywhere in a LANDMARK_SIGNAL_RETURN, or just past it.
bool landmark_is_signal_return_at(const struct binary *binary, uint64_t elf_addr);
