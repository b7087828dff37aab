// measure FILE COMMAND...: runs the command, and writes its wall time, CPU time and peak memory,
// with those of its children, to FILE as JSON. It passes SIGINT on.
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static pid_t child;

static void pass_on(int signal_number)
{
    kill(child, signal_number); // NOLINT(bugprone-signal-handler): kill is async-signal-safe
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double start = clock_seconds(CLOCK_MONOTONIC);
    child = fork();
    if (child == 0)
        return execvp(argv[2], argv + 2);
    signal(SIGINT, pass_on);
    int status = 0;
    struct rusage usage;
    wait4(child, &status, 0, &usage);
    double wall = clock_seconds(CLOCK_MONOTONIC) - start;
    fprintf(fopen(argv[1], "w"), "{\"wall\": %f, \"cpu\": %f, \"megabytes\": %f}\n", wall,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
            (double)usage.ru_maxrss / 1000);
    return WEXITSTATUS(status);
}
