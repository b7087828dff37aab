// `crowd naps`: hundreds of threads take naps of just over a millisecond, for two seconds.
// `crowd exec`: a thread other than the first runs `sleep`.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

#define THREADS 200

KEEP_FRAME static void *nap_often(void *until)
{
    while (clock_seconds(CLOCK_MONOTONIC) < *(double *)until)
        usleep(1100);
    return NULL;
}

static void *run_sleep(void *unused)
{
    usleep(300000);
    execlp("sleep", "sleep", "0.3", NULL);
    return unused;
}

int main(int argc, char **argv)
{
    bool execs = argc > 1 && strcmp(argv[1], "exec") == 0;
    int count = execs ? 1 : THREADS;
    double until = clock_seconds(CLOCK_MONOTONIC) + 2;
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, execs ? run_sleep : nap_often, &until);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
