// `regions SERIAL LIGHT HEAVY`: works SERIAL seconds alone, then runs an OpenMP loop of two
// threads, ten times over, in which one works LIGHT seconds in all and the other HEAVY.
#include <stdlib.h>

#include "work.h"

#define PASSES 10

KEEP_FRAME static void prepare(double seconds)
{
    WORK_FOR(seconds);
}

KEEP_FRAME static void solve(double light, double heavy)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int part = 0; part < 2; part++)
        WORK_FOR(part ? heavy : light);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    prepare(strtod(argv[1], NULL));
    for (int pass = 0; pass < PASSES; pass++)
        solve(strtod(argv[2], NULL) / PASSES, strtod(argv[3], NULL) / PASSES);
    return 0;
}
