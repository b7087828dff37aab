// Waits in known ways. `waiter MODE [NUMBER]` prints "FUNCTION SECONDS" for each function that
// waits, with the time that it measured itself off the CPU.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

#define HOLD_US 60000

pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t price_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t order_ready = PTHREAD_COND_INITIALIZER;
pthread_barrier_t day_end;
sem_t free_slots;
pthread_spinlock_t tally_lock;
static pthread_mutex_t *heap_lock;
static pthread_t helper;
static int ends[2], back[2], client, server, locked_file;
static volatile int has_order;
static long number;

static void must(int succeeded)
{
    if (!succeeded) {
        perror("waiter");
        exit(1);
    }
}

static double off_cpu(void)
{
    return clock_seconds(CLOCK_MONOTONIC) - clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

#define WAITER(name, wait)                         \
    KEEP_FRAME static void name(void)              \
    {                                              \
        double before = off_cpu();                 \
        wait;                                      \
        printf(#name " %f\n", off_cpu() - before); \
    }

static char byte;
WAITER(on_mutex, pthread_mutex_lock(&stock_lock))
WAITER(on_heap_mutex, pthread_mutex_lock(heap_lock))
WAITER(on_rwlock, pthread_rwlock_rdlock(&index_lock))
WAITER(on_condition, while (!has_order) pthread_cond_wait(&order_ready, &stock_lock))
WAITER(on_semaphore, sem_wait(&free_slots))
WAITER(on_barrier, pthread_barrier_wait(&day_end))
WAITER(on_pipe, must(read(ends[0], &byte, 1) == 1))
WAITER(on_poll, poll(&(struct pollfd){ends[0], POLLIN}, 1, -1))
WAITER(on_socket, must(read(server, &byte, 1) == 1))
WAITER(on_file_lock, flock(open("guarded.txt", O_RDONLY), LOCK_EX))
WAITER(on_sleep, usleep(HOLD_US))
WAITER(on_join, pthread_join(helper, NULL))

static pid_t main_tid;

// Only once the main thread really waits, however busy the machine is.
KEEP_FRAME static void hold(void)
{
    char path[64], state = 0;
    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", main_tid);
    while (state != 'S') {
        usleep(1000);
        FILE *file = fopen(path, "r");
        must(file && fscanf(file, "%*d %*s %c", &state) == 1);
        fclose(file);
    }
    usleep(HOLD_US);
}

KEEP_FRAME static void *release_each(void *ready)
{
    pthread_mutex_lock(&stock_lock);
    pthread_mutex_lock(heap_lock);
    pthread_rwlock_wrlock(&index_lock);
    *(volatile int *)ready = 1;
    hold(), pthread_mutex_unlock(&stock_lock);
    hold(), pthread_mutex_unlock(heap_lock);
    hold(), pthread_rwlock_unlock(&index_lock);
    hold(), has_order = 1, pthread_cond_signal(&order_ready);
    hold(), sem_post(&free_slots);
    hold(), pthread_barrier_wait(&day_end);
    hold(), must(write(ends[1], "", 1) == 1);
    hold(), must(write(ends[1], "", 1) == 1);
    hold(), must(write(client, "", 1) == 1);
    hold(), flock(locked_file, LOCK_UN);
    hold();
    return NULL;
}

static void connect_to_self(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
         getsockname(listener, (void *)&address, &size) == 0 &&
         connect(client, (void *)&address, size) == 0);
    server = accept(listener, NULL, NULL);
}

static void kinds(void)
{
    volatile int ready = 0;
    main_tid = gettid();
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    pthread_barrier_init(&day_end, NULL, 2);
    sem_init(&free_slots, 0, 0);
    connect_to_self();
    locked_file = open("guarded.txt", O_RDONLY | O_CREAT, 0666);
    must(pipe(ends) == 0 && flock(locked_file, LOCK_EX) == 0);
    pthread_create(&helper, NULL, release_each, (void *)&ready);
    while (!ready)
        sched_yield();
    on_mutex(), on_heap_mutex(), on_rwlock(), on_condition(), on_semaphore(), on_barrier();
    on_pipe(), on_poll(), on_socket(), on_file_lock(), on_join(), on_sleep();
}

// Drops the file from memory first, so that touching it must wait for the disk.
KEEP_FRAME static void on_fault(int fd, size_t size)
{
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    volatile char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    madvise((void *)bytes, size, MADV_RANDOM);
    for (size_t at = 0; at < size; at += 4096)
        byte = bytes[at];
}

KEEP_FRAME static void on_disk(void)
{
    static char block[4096] = "data";
    int fd = open("journal.bin", O_RDWR | O_CREAT, 0666);
    for (long i = 0; i < number; i++)
        must(write(fd, block, sizeof(block)) > 0 && fsync(fd) == 0);
    on_fault(fd, number * sizeof(block));
}

static double naps_s[2];

KEEP_FRAME static void short_nap(void)
{
    double before = off_cpu();
    usleep(20);
    naps_s[0] += off_cpu() - before;
}

KEEP_FRAME static void longer_nap(void)
{
    double before = off_cpu();
    usleep(300);
    naps_s[1] += off_cpu() - before;
}

static void naps(void)
{
    for (long i = 0; i < number; i++)
        short_nap(), short_nap(), short_nap(), longer_nap();
    printf("short_nap %f\nlonger_nap %f\n", naps_s[0], naps_s[1]);
}

static void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[16];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, body, (void *)i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

KEEP_FRAME static void *bounce(void *second)
{
    char ball = 0;
    double start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < number; i++)
        must(write(second ? back[1] : ends[1], &ball, 1) == 1 &&
             read(second ? ends[0] : back[0], &ball, 1) == 1);
    printf("cpu%ld %f\n", (long)second, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start);
    return NULL;
}

static void ping_pong(void)
{
    must(pipe(ends) == 0 && pipe(back) == 0);
    run_threads(2, bounce);
}

KEEP_FRAME static void *cross_locks(void *second)
{
    pthread_mutex_lock(second ? &price_lock : &stock_lock);
    if (pthread_barrier_wait(&day_end))
        puts("ready"), fflush(stdout);
    pthread_mutex_lock(second ? &stock_lock : &price_lock);
    return NULL;
}

static void deadlock(void)
{
    alarm(120);
    pthread_barrier_init(&day_end, NULL, 2);
    run_threads(2, cross_locks);
}

KEEP_FRAME static void *queue_behind(void *unused)
{
    pthread_mutex_lock(&stock_lock);
    puts("ready"), fflush(stdout);
    sleep(120);
    return unused;
}

static void stall(void)
{
    run_threads(3, queue_behind);
}

KEEP_FRAME static void *take_turns(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&stock_lock);
        WORK_FOR(0.005);
        pthread_mutex_unlock(&stock_lock);
        usleep(200);
    }
    return unused;
}

static void contend(void)
{
    run_threads(4, take_turns);
}

KEEP_FRAME static void *crunch(void *unused)
{
    WORK_FOR(0.3);
    return unused;
}

static void busy(void)
{
    run_threads((int)number, crunch);
}

KEEP_FRAME static void *spin_for_turn(void *second)
{
    if (!second)
        pthread_spin_lock(&tally_lock);
    pthread_barrier_wait(&day_end);
    double start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    if (second) {
        pthread_spin_lock(&tally_lock);
        printf("spin %f\n", clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start);
    } else {
        crunch(NULL);
    }
    pthread_spin_unlock(&tally_lock);
    return NULL;
}

static void spin(void)
{
    pthread_spin_init(&tally_lock, 0);
    pthread_barrier_init(&day_end, NULL, 2);
    run_threads(2, spin_for_turn);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"kinds", kinds},         {"disk", on_disk},      {"naps", naps},
                 {"ping-pong", ping_pong}, {"deadlock", deadlock}, {"stall", stall},
                 {"contend", contend},     {"busy", busy},         {"spin", spin}};
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
