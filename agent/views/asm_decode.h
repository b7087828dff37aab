// Machine code as instructions, for any supported architecture on any machine.
#pragma once

#include "diagnose/error.h"
#include "result.pb-c.h"

struct instruction {
    uint64_t address;
    uint64_t target; // of a jump or call, or the slot that it goes through; 0 for none
    uint32_t size;
    char *text;
};

// Gives an array of struct instruction that covers the code and frees its text.
// `architecture` is as uname gives it.
struct error *asm_decode(const char *architecture, const Result__Code *code, GArray **instructions);
