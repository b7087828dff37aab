// A machine instruction, reduced to where it leads and what it does to the three registers that
// unwinding needs. On x86-64 the link register is make-believe: a return loads it from the stack.
#pragma once

#include "base/bytes.h"
#include "binary/architecture.h"

enum tracked_register { TRACKED_SP, TRACKED_FP, TRACKED_LINK, TRACKED_COUNT };

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_RETURN, // or a tail call, which leaves the stack as a return finds it
    FLOW_UNKNOWN,
};

struct effect {
    enum { EFFECT_SET, EFFECT_LOAD, EFFECT_STORE, EFFECT_CLOBBER } kind;
    // Set: subject = base + offset. Load and store: the memory at base + offset.
    enum tracked_register subject, base;
    int64_t offset;
};

struct instruction {
    unsigned length;
    enum flow flow;
    int64_t target; // from the instruction's first byte
    unsigned effect_count;
    struct effect effects[4];
};

#define INSTRUCTION_MAX_BYTES 16

static inline void instruction_add(struct instruction *instruction, int kind,
                                   enum tracked_register subject, enum tracked_register base,
                                   int64_t offset)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){kind, subject, base, offset};
}

// What cannot be decoded has FLOW_UNKNOWN.
struct instruction instruction_decode_x86_64(struct bytes code);
struct instruction instruction_decode_aarch64(struct bytes code);

static inline struct instruction instruction_decode(enum architecture architecture,
                                                    struct bytes code)
{
    return architecture == ARCHITECTURE_X86_64 ? instruction_decode_x86_64(code)
                                               : instruction_decode_aarch64(code);
}
