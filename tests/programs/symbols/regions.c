// All CPU time goes to a parallel region of `sweep`.
#include "../work.h"

KEEP_FRAME void sweep(void)
{
#pragma omp parallel num_threads(2)
    WORK_FOR(0.04);
}

int main(void)
{
    sweep();
    return 0;
}
