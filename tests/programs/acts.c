// acts ACT...: does each in turn, so that a test can script a target.
//   early=S, late=S   S seconds of CPU time in the function of that name
//   deep=N            the next `late` runs under N frames of 1 KB, most of it never touched
//   nap=S             ten threads sleep for S seconds in take_nap
//   await=FILE        sleeps until the file exists
//   touch=FILE        makes the file
//   load=LIB          calls plugin_work in the library for 0.3 s, then unloads it
//   keep=LIB          loads the library; `use` calls it for 0.3 s
//   churn=S           forks, maps and starts threads for S seconds
//   flood=N           makes N executable mappings, one after the other
//   leave=S           the main thread exits, while another spends S seconds in `late`
//   crash             dies of SIGSEGV in fall_over
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

#define NAPPERS 10

static double amount;
static int depth;
static void *kept;

KEEP_FRAME void early(void)
{
    WORK_FOR(amount);
}

KEEP_FRAME void *late(void *unused)
{
    WORK_FOR(amount);
    return unused;
}

KEEP_FRAME void dive(int levels)
{
    volatile char padding[1000];
    padding[0] = 1;
    if (levels > 1)
        dive(levels - 1);
    else
        late(NULL);
    padding[1] = padding[0];
}

KEEP_FRAME void *take_nap(void *unused)
{
    usleep((useconds_t)(amount * 1e6));
    return unused;
}

KEEP_FRAME void *brief(void *unused)
{
    WORK_FOR(0.001);
    return unused;
}

KEEP_FRAME void fall_over(void)
{
    WORK_FOR(0.1);
    *(volatile int *)kept = 1;
}

static void run_threads(void *(*body)(void *))
{
    pthread_t threads[NAPPERS];
    for (int i = 0; i < NAPPERS; i++)
        pthread_create(&threads[i], NULL, body, NULL);
    for (int i = 0; i < NAPPERS; i++)
        pthread_join(threads[i], NULL);
}

static void map_briefly(void)
{
    munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void flood(void)
{
    for (int i = 0; i < (int)amount; i++)
        map_briefly();
}

static void churn(void)
{
    for (double end = clock_seconds(CLOCK_MONOTONIC) + amount;
         clock_seconds(CLOCK_MONOTONIC) < end;) {
        run_threads(brief);
        map_briefly();
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
}

static void call_plugin(void *library)
{
    ((void (*)(double))dlsym(library, "plugin_work"))(0.3);
}

static int is(const char *word, const char *name)
{
    return strncmp(word, name, strlen(name)) == 0;
}

static void act_on_file(const char *word, const char *path)
{
    if (is(word, "touch"))
        close(creat(path, 0644));
    while (is(word, "await") && access(path, F_OK) != 0)
        usleep(5000);
    if (is(word, "load") || is(word, "keep"))
        kept = dlopen(path, RTLD_NOW);
    if (is(word, "load") || is(word, "use"))
        call_plugin(kept);
    if (is(word, "load"))
        dlclose(kept);
}

static void act(const char *word)
{
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    pthread_t other;
    amount = strtod(value, NULL);
    if (is(word, "early"))
        early();
    else if (is(word, "late") && depth)
        dive(depth);
    else if (is(word, "late"))
        late(NULL);
    else if (is(word, "deep"))
        depth = (int)amount;
    else if (is(word, "nap"))
        run_threads(take_nap);
    else if (is(word, "churn"))
        churn();
    else if (is(word, "flood"))
        flood();
    else if (is(word, "crash"))
        fall_over();
    else if (is(word, "leave") && pthread_create(&other, NULL, late, NULL) == 0)
        pthread_exit(NULL);
    else
        act_on_file(word, value);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        act(argv[i]);
    return 0;
}
