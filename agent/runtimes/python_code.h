// A CPython code object, from the description that came with a sample.
#pragma once

#include "base/bytes.h"
#include "runtimes/function_sink.h"

struct python_function {
    struct managed_function function;
    GBytes *line_table;
    GHashTable *result_addrs; // by instruction offset, for the caller
};

// Reads a struct python_code and what follows it. NULL if that is cut short.
struct python_function *python_function_read(struct bytes *bytes);
void python_function_free(void *data);

// The line of the instruction at a byte offset; 0 where the table does not say.
uint32_t python_function_line(const struct python_function *function, int32_t instruction_offset);
