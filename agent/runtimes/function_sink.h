// How the functions of managed runtimes get into a result. They have no lasting addresses, so each
// is given one that stands for its name.
#pragma once

#include "process/process.h"

// The strings are the holder's to free. All but the name may be NULL.
struct managed_function {
    char *name;
    char *full_name;
    char *path;
    uint32_t first_line;
};

static inline void managed_function_clear(struct managed_function *function)
{
    g_free(function->name);
    g_free(function->full_name);
    g_free(function->path);
}

struct function_sink {
    uint32_t (*module)(void *context, struct process *process, const char *name,
                       bool is_interpreted);
    // Gives the address for a line of a function; `line` may be 0.
    uint64_t (*define)(void *context, uint32_t module_id, const struct managed_function *function,
                       uint32_t line);
    // Gives a fresh address, for code whose name may yet come.
    uint64_t (*reserve)(void *context, uint32_t module_id);
    void (*name_reserved)(void *context, uint32_t module_id, uint64_t address,
                          const struct managed_function *function);
    void *context;
};
