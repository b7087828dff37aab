// Makes a known number of calls. `called MODE`: "plain", "family" (threads and a child too),
// "gated" (after a line on standard input) or "hot" (a slow and a very quick function, for 3 s).
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

KEEP_FRAME static void decode_header(void){WORK_STEPS(20000)}

KEEP_FRAME static void decode_body(void){WORK_STEPS(100)}

KEEP_FRAME static void decode_nothing(void)
{
    puts("never");
}

KEEP_FRAME static void slow_step(void){WORK_STEPS(2000000)}

KEEP_FRAME static void quick_step(void)
{
    WORK_STEPS(200)
}

static void *decode_all(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        decode_header();
        decode_body(), decode_body(), decode_body();
        getppid();
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        decode_nothing();
        return 2;
    }
    for (long slow_steps = 1; strcmp(argv[1], "hot") == 0; slow_steps++) {
        slow_step();
        for (int i = 0; i < 5000; i++)
            quick_step();
        if (clock_seconds(CLOCK_THREAD_CPUTIME_ID) > 3)
            return printf("%f\n", clock_seconds(CLOCK_THREAD_CPUTIME_ID) / (double)slow_steps) < 0;
    }
    while (strcmp(argv[1], "gated") == 0 && getchar() == '\n') {
        decode_all(NULL);
        puts("done"), fflush(stdout);
    }
    if (strcmp(argv[1], "family") == 0) {
        pthread_t thread;
        if (fork() > 0) {
            pthread_create(&thread, NULL, decode_all, NULL);
            pthread_join(thread, NULL);
            wait(NULL);
        }
    }
    decode_all(NULL);
    return 0;
}
