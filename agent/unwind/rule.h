// How to get from one address's frame to its caller's. The canonical frame address (CFA) is the
// stack pointer that the caller had.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS, // the fields below say it all, as they do for nearly every address
    RULE_GENERAL, // libdw's rule has to be evaluated
    RULE_SIGNAL,  // the kernel's signal frame is at the stack pointer
    RULE_ROOT,    // a thread or fiber begins here
};

struct rule {
    int32_t cfa_offset;
    // From the CFA, or 0 where the value is still in its register.
    int32_t return_address_offset;
    int32_t frame_pointer_offset;
    uint8_t cfa_register;
    uint8_t kind;
    // No call leads here: the return address was planted, and is the first byte of its code.
    bool is_planted;
    // The rule was inferred from machine code, so the caller that it finds must be checked.
    bool is_inferred;
};
