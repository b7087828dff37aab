// What Hotline knows of threading libraries: which of their functions spin, which only manage
// threads, and what each waits for. A new runtime is some rows in the one table.
#pragma once

#include "profile/profile.h"

enum runtime_role {
    ROLE_WORK,    // the program's own
    ROLE_NEUTRAL, // whatever its caller is: the kernel, and the C library at large
    ROLE_OVERHEAD,
    ROLE_SPIN,
};

struct runtime_function {
    const char *pattern; // a glob, without leading underscores
    enum runtime_role role;
    const char *wait_kind; // NULL where it does not tell
    bool openmp;
    // How far into the program's object the word lies that the kernel is asked to wait on.
    unsigned futex_offset;
};

// Remembers its answers, so it lasts only until the profile is updated.
struct runtime_index;
struct runtime_index *runtime_index_create(const struct profile *profile);
void runtime_index_destroy(struct runtime_index *index);
typedef struct runtime_index runtime_index_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(runtime_index_guard, runtime_index_destroy)
#define AUTO_RUNTIME_INDEX g_autoptr(runtime_index_guard)

// Never NULL.
const struct runtime_function *runtime_function_of(struct runtime_index *index, uint32_t function);

// ROLE_SPIN, ROLE_OVERHEAD or ROLE_WORK, by the frames above the program's innermost one.
enum runtime_role runtime_role_of_stack(struct runtime_index *index, uint32_t stack);

// Steps through a stack's functions, inlined ones included, from the leaf:
// `for (struct climb at = {stack}; climb_next(profile, &at);)`.
struct climb {
    uint32_t stack;
    uint32_t level;
    uint32_t function;
};

static inline bool climb_next(const struct profile *profile, struct climb *climb)
{
    if (climb->stack && climb->level == profile_location_of(profile, climb->stack)->depth)
        *climb = (struct climb){profile->stacks.at[climb->stack].parent};
    if (climb->stack <= PROFILE_STACK_UNKNOWN)
        return false;
    climb->function = profile_leaf(profile, climb->stack)[climb->level++].function;
    return true;
}
