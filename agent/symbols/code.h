// The machine code of one function, with what an assembly view needs beside it.
#pragma once

#include "symbols/module.h"

#define LARGEST_CODE (256 * 1024)

// Answers ASK_CODE with: the u64 address and a blob of the code, which is empty if it cannot be
// had; a u32 count of rows of the line table, each a u32 offset, a path (as in a chain) and a u32
// line; and then, to the end, a u64 address and a name for each target outside the code.
void code_put(struct module *module, struct bytes arguments, GByteArray *answer);
