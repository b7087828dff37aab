// Retires 300 million instructions in three_parts and 100 million in one_part, and prints the CPU
// seconds that it took.
#include <stdio.h>

#include "work.h"

// Two instructions a step.
#ifdef __aarch64__
#define RETIRE(count) \
    __asm__ volatile("mov x9, %0\n1: subs x9, x9, 1\nb.ne 1b" : : "r"((count) / 2) : "x9", "cc")
#else
#define RETIRE(count) \
    __asm__ volatile("mov %0, %%rcx\n1: dec %%rcx\njnz 1b" : : "r"((count) / 2) : "rcx", "cc")
#endif

KEEP_FRAME void three_parts(long unit)
{
    RETIRE(3 * unit);
}

KEEP_FRAME void one_part(long unit)
{
    RETIRE(unit);
}

KEEP_FRAME void both(long unit)
{
    three_parts(unit);
    one_part(unit);
}

int main(void)
{
    for (int round = 0; round < 4; round++)
        both(25000000);
    printf("%f\n", clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
