// Linked into a program, gives it the threads of a JVM and a SIGQUIT handler that ends it.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static void *idle(void *unused)
{
    pause();
    return unused;
}

__attribute__((constructor)) static void dress_up(void)
{
    signal(SIGQUIT, _exit);
    const char *names[] = {"VM Thread", "Signal Dispatch", "Service Thread", NULL};
    for (const char **name = names; *name; name++) {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
        pthread_setname_np(thread, *name);
    }
}
