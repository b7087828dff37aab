// many_threads THREADS SECONDS: that many threads share that much CPU time, in slices with naps
// between.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

#define SLICES 4

static pthread_barrier_t all_started;
static double slice_seconds;

KEEP_FRAME void *take_part(void *unused)
{
    pthread_barrier_wait(&all_started);
    for (int slice = 1; slice <= SLICES; slice++) {
        while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < slice * slice_seconds)
            WORK_STEPS(20000)
        usleep(100000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    slice_seconds = strtod(argv[2], NULL) / count / SLICES;
    pthread_barrier_init(&all_started, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, take_part, NULL) != 0)
            return 1;
    }
    pthread_exit(NULL);
}
