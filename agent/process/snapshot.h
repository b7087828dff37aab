// A thread's user-mode state at one moment: what capture delivers and the unwinder consumes.
// The architecture is a value, not a build setting, because imported recordings bring their own.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum architecture { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64, ARCHITECTURE_UNSUPPORTED };

#if defined(__x86_64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_AARCH64
#endif

#define REGISTER_COUNT 32

struct registers {
    enum architecture architecture;
    uint64_t pc;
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
    // Return addresses that the kernel found by frame pointers, innermost first. They can reach
    // past the copied bytes, and are all that some imported recordings have.
    const uint64_t *frame_pointer_chain;
    size_t frame_pointer_count;
    // An interpreter's frames, copied with the sample in the layout that runtimes/ defines.
    const uint8_t *interpreter_frames;
    size_t interpreter_size;
};
