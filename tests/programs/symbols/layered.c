// layered [SECONDS]: nearly all of that CPU time goes to main > digest > stir > mix, of which the
// last two are inlined.
#include <stdlib.h>

#include "../work.h"

#ifndef SEED
#define SEED 1
#endif

static inline __attribute__((always_inline)) void mix(unsigned long steps)
{
    WORK_STEPS(steps) // the hottest line
}

static inline __attribute__((always_inline)) void stir(void)
{
    mix(300000 + SEED);
}

KEEP_FRAME static void digest(double seconds)
{
    double until = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < until)
        stir(); // the inlined call
}

int main(int argc, char **argv)
{
    digest(argc > 1 ? strtod(argv[1], NULL) : 0.06);
    return 0;
}
