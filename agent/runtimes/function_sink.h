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

#define UNNAMED_FUNCTION "[unnamed]"

struct function_sink {
    uint32_t (*module)(void *context, const char *name, bool is_interpreted);
    // Gives the address for a line of a function; `line` may be 0.
    uint64_t (*define)(const struct function_sink *sink, const struct managed_function *function,
                       uint32_t line);
    // Gives a fresh address, for code whose name may yet come.
    uint64_t (*reserve)(const struct function_sink *sink, const char *meanwhile);
    void (*name_reserved)(const struct function_sink *sink, uint64_t address,
                          const struct managed_function *function);
    void *context;

    // Whose functions they are. Its user's rights decide which sources can be read.
    struct process *process;
    uint32_t module_id;
};

// Once there is a function to put in the module.
static inline uint32_t function_sink_open(struct function_sink *sink, const char *name,
                                          bool is_interpreted)
{
    if (!sink->module_id)
        sink->module_id = sink->module(sink->context, name, is_interpreted);
    return sink->module_id;
}
