// shares SECONDS: of that CPU time, 60% goes to load > parse, 30% to store > compress and 10% to
// store > checksum.
#include <stdlib.h>

#include "work.h"

KEEP_FRAME void parse(double seconds)
{
    WORK_FOR(seconds); // the hottest line
}

KEEP_FRAME void compress(double seconds)
{
    WORK_FOR(seconds);
}

KEEP_FRAME void checksum(double seconds)
{
    WORK_FOR(seconds);
}

KEEP_FRAME void load(double seconds)
{
    parse(seconds * 0.6);
}

KEEP_FRAME void store(double seconds)
{
    compress(seconds * 0.3);
    checksum(seconds * 0.1);
}

int main(int argc, char **argv)
{
    const double round_seconds = 0.25;
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    for (int round = 0; round * round_seconds < seconds; round++) {
        load(round_seconds);
        store(round_seconds);
    }
    return 0;
}
