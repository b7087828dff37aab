// Work of a known size for the programs that the tests profile. It is measured on the thread's own
// CPU clock, so the answer stays the same on a busy machine.
#pragma once

#include <time.h>

#ifdef __clang__
#define KEEP_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define KEEP_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Macros, so that the time falls on the caller's own function and line.
#define WORK_STEPS(steps)                                             \
    for (unsigned long left = (steps), state = 7; left > 0; left--) { \
        state = state * state + left;                                 \
        __asm__ volatile("" : "+r"(state));                           \
    }

#define WORK_FOR(seconds)                                                  \
    do {                                                                   \
        double until = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
        while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < until)             \
            WORK_STEPS(300000)                                             \
    } while (0)
