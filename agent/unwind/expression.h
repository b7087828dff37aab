// Evaluates the DWARF expressions of call frame information.
#pragma once

#include <elfutils/libdw.h>

#include "unwind/stack_memory.h"

struct expression_context {
    const struct registers *registers;
    struct stack_memory *memory;
    uint64_t cfa;
    bool lacked_register; // set by a failure
};

// The value that the expression leaves on its stack.
bool expression_value(struct expression_context *context, const Dwarf_Op *ops, size_t count,
                      uint64_t *value);

// The value that is kept at the place that the expression describes.
bool expression_contents(struct expression_context *context, const Dwarf_Op *ops, size_t count,
                         uint64_t *value);
