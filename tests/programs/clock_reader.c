// Spends a third of a second in the vDSO, which is stripped.
#include "work.h"

int main(void)
{
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < 0.3)
        for (int i = 0; i < 10000; i++)
            clock_seconds(CLOCK_MONOTONIC);
    return 0;
}
