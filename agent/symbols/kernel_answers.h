// Answers questions about the kernel as a worker answers those about a binary.
#pragma once

#include "symbols/kernel.h"
#include "symbols/wire.h"

// ASK_REPORT and ASK_NAMES; any other gets an empty answer.
void kernel_answer(const struct kernel_symbols *symbols, struct bytes question, GByteArray *answer);
