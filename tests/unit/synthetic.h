// A made-up result of any size, written with the real writer, and the truth about what it holds.
//
// Function N is named fN. Every fifth is in a system library, and the others in a program. Stacks
// recurse and have inlined frames. Thread N has tid 100 + N, and two threads make a process.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SYNTHETIC_STARTED_UNIX_S 1700000000
#define SYNTHETIC_STEP_NS 100000
#define SYNTHETIC_CPUS 4

struct synthetic_plan {
    uint32_t seed;
    size_t samples;
    uint32_t functions;
    uint32_t threads;
    size_t frame_samples;
    unsigned started_later_s;
    // Adds waits, and a task "even" on thread 0 in every other 100 ms.
    bool threading;
    bool keeps_rows;
};

struct synthetic_stack {
    uint32_t id;
    int parent; // -1 for none
    uint32_t function;
    uint32_t inlined; // into `function`; 0 for none
    unsigned depth;
};

struct synthetic_row {
    uint64_t time_ns;
    uint64_t duration_ns; // of a wait; 0 for a sample
    uint64_t value_ns;
    uint32_t thread;
    uint32_t cpu;
    uint32_t stack;
};

struct synthetic {
    GArray *stacks;
    GArray *rows;
    uint64_t elapsed_ns;
};

static inline bool synthetic_is_system(uint32_t function)
{
    return function % 5 == 0;
}

// Takes over `fd`.
struct synthetic synthetic_write(int fd, const struct synthetic_plan *plan);
void synthetic_clear(struct synthetic *truth);
