// Unwind rules for code that has none, or wrong ones, found by reading the code itself: what a
// function does to the stack on its way to a return tells where its caller's frame is now.
#pragma once

#include "unwind/machine_code.h"
#include "unwind/rule.h"

// `pc` is the next instruction to run. RULE_NONE where no return can be reached.
struct rule inference_rule(struct machine_code code, uint64_t pc, bool is_return_addr);

// For a function that finds its frame by a frame pointer that we lack: the same rule from the stack
// pointer, by the size of frame that its prologue makes. RULE_NONE where that cannot be told.
struct rule inference_rule_from_prologue(struct binary *binary, uint64_t elf_addr,
                                         struct rule rule);

// Whether a call instruction ends at this address, or the code cannot be read to tell.
bool inference_follows_call(struct machine_code code, uint64_t addr);
