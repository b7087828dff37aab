// A thread's user-mode state at one moment: what capture delivers and the unwinder consumes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "binary/architecture.h"

#define REGISTER_COUNT 32

struct registers {
    enum architecture architecture;
    uint64_t pc;                     // 0 where unknown
    uint32_t known;                  // bit N: values[N] is meaningful
    uint64_t values[REGISTER_COUNT]; // by DWARF number
};

// Bytes copied from the thread's stack. They hold secrets and never reach the disk.
struct stack_segment {
    uint64_t start;
    size_t size;
    const uint8_t *bytes;
};

struct snapshot {
    struct registers registers;
    // Untouched pages, and the jump from an alternate signal stack, leave gaps between these.
    const struct stack_segment *segments;
    size_t segment_count;
    // The user part of the kernel's call chain: the pc, then the return addresses that it found by
    // frame pointers. It can reach past the copied bytes, and is all that some recordings have.
    const uint64_t *frame_pointer_chain;
    size_t frame_pointer_count;
    // An interpreter's frames, copied with the sample in the layout that runtimes/ defines.
    const uint8_t *interpreter_frames;
    size_t interpreter_size;
    // The thread, if this was read from outside while it was blocked; else 0.
    uint32_t blocked_tid;
};
