// Turns a snapshot into a call stack. Call frame information decides where there is some; libdw
// decodes it once for each address, and a cache of fixed size serves it after that. Frame pointers
// are followed where there is none. A stack is whole only if it ends where a thread or fiber began.
//
// One thread uses an unwinder, and the processes that it is given.
#pragma once

#include "process/process.h"
#include "process/snapshot.h"

#define UNWIND_MAX_FRAMES 32768

struct frame {
    struct binary *binary; // NULL for code in no file, or in no known mapping
    // The ELF address, or the runtime address where there is no binary. A caller's lies inside its
    // call instruction.
    uint64_t address;
    uint64_t sp; // its stack pointer; 0 where unknown
    // 0, until a managed runtime claims the frame and puts an address of its own in it.
    uint32_t module_id;
};

enum unwind_end {
    UNWIND_WHOLE,
    UNWIND_NO_USER_STACK, // the snapshot has neither registers nor a chain
    UNWIND_OUT_OF_BYTES,  // the stack goes on past what was copied
    UNWIND_NO_MAPPING,    // an address lies in no known mapping
    UNWIND_NO_RULE,       // neither call frame information nor a sound frame pointer
    UNWIND_BAD_RULE,      // the rule needs an unknown register, or leads nowhere
    UNWIND_ONLY_CHAIN,    // frame pointers were all there was, and they reached no root
    UNWIND_TOO_DEEP,
    UNWIND_END_COUNT,
};

// The frames belong to the unwinder, and are valid until its next walk.
struct walk {
    const struct frame *frames; // innermost first
    size_t count;
    enum unwind_end end;
    uint64_t wanted_addr; // after UNWIND_OUT_OF_BYTES: the stack reaches at least this far up
    uint64_t top_addr;    // after UNWIND_WHOLE: no byte above this was needed; 0 where unknown
};

struct unwinder;

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder); // accepts NULL

struct walk unwinder_walk(struct unwinder *unwinder, const struct process *process,
                          const struct snapshot *snapshot);

// Why a stack was cut, in words that follow "because".
const char *unwind_end_text(enum unwind_end end);
