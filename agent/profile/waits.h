// What the selected waits were for. The recorder knows a wait's system call and object; the names
// in its stack tell the rest, such as whether a futex is a mutex or a condition.
#pragma once

#include "profile/selection.h"

// The waits of one stack that were ended from one stack. The thread is the first that did so.
struct wait_path {
    uint32_t stack;
    uint32_t waker_thread, waker_stack; // 0 for a timer, an interrupt or another program
    uint64_t wait_ns, count;
};

// The waits of one function for one object.
struct wait_group {
    const char *kind;
    char *object;      // "" for none
    uint32_t function; // the nearest caller outside system libraries
    // Where the program takes a lock of its own making: the outermost function that says so by its
    // name, and its caller. Else 0.
    uint32_t lock_function, lock_caller;
    bool is_lock;
    bool is_storage; // a file or a page fault, and not a pipe or terminal
    uint64_t wait_ns, count;
    GHashTable *threads; // a set
    GArray *paths;       // struct wait_path, the longest first
};

// Of struct wait_group, the longest first, under the selection's filters whatever its metric.
GPtrArray *wait_groups(const struct selection *selection);

// An object as a group would name it, if waited for from this stack.
char *wait_object_name(struct profile *profile, uint32_t object, uint32_t stack);
