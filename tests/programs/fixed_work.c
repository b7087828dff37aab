// fixed_work FRAMES MILLIONS: a fixed amount of work under frames of 512 bytes. It prints the
// seconds that took, so the difference between two runs is what a profiler cost it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

KEEP_FRAME void nest(long frames, unsigned long steps)
{
    char padding[496];
    memset(padding, 1, sizeof(padding));
    __asm__ volatile("" : : "r"(padding) : "memory");
    if (frames > 1)
        nest(frames - 1, steps);
    else
        WORK_STEPS(steps)
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double start = clock_seconds(CLOCK_MONOTONIC);
    nest(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10) * 1000000);
    printf("%f\n", clock_seconds(CLOCK_MONOTONIC) - start);
    return 0;
}
