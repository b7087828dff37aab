// The library that a program instrumented with Intel's ITT API loads through INTEL_LIBITTNOTIFY64.
// It runs inside the target, so it uses only the C library, keeps no descriptor, and never waits
// long for a recorder that may be gone.
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "record/tasks/library/itt_channel.h"

#define PATIENCE_NS (3 * NS_PER_S)

// The layouts below are the API's, which its static part compiles into the program.
struct itt_function {
    const char *name;
    void **pointer;
    void *initial, *absent;
    int group;
};

struct itt_global {
    unsigned char magic[8];
    long versions[3], states[3];
    pthread_mutex_t mutex;
    void *library, *error_handler, *library_path;
    struct itt_function *functions; // ends with one that has no name
};

struct itt_domain {
    int is_enabled;
    const char *name;
    void *reserved[4];
};

struct itt_string {
    const char *text;
    void *reserved[4];
};

struct itt_id {
    unsigned long long parts[3];
};

static struct itt_channel *channel;
static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread uint32_t own_pid, own_tid, open_tasks;

static bool is_listened_to(void)
{
    return !__atomic_load_n(&channel->is_closed, __ATOMIC_RELAXED);
}

static void send_event(enum itt_event_kind kind, uint32_t depth, const char *name)
{
    if (!is_listened_to())
        return;
    if (!own_tid) {
        own_pid = (uint32_t)getpid();
        own_tid = (uint32_t)syscall(SYS_gettid);
    }
    uint64_t position = __atomic_load_n(&channel->head, __ATOMIC_RELAXED);
    do {
        if ((int64_t)(position - __atomic_load_n(&channel->tail, __ATOMIC_ACQUIRE)) >=
            ITT_RING_SLOTS) {
            __atomic_fetch_add(&channel->lost, 1, __ATOMIC_RELAXED);
            return;
        }
    } while (!__atomic_compare_exchange_n(&channel->head, &position, position + 1, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    struct itt_event *event = &channel->events[position % ITT_RING_SLOTS];
    event->time_ns = clock_now_ns();
    event->pid = own_pid;
    event->tid = own_tid;
    event->kind = kind;
    event->depth = depth;
    memccpy(event->name, name ? name : "", 0, ITT_NAME_BYTES);
    __atomic_store_n(&event->turn, position + 1, __ATOMIC_RELEASE);
}

// Returns once it has taken effect, so that what the program does next is on the right side of it.
static void ask_for_pause(bool paused)
{
    int saved_errno = errno;
    __atomic_store_n(&channel->wants_pause, paused, __ATOMIC_SEQ_CST);
    uint32_t request = __atomic_add_fetch(&channel->requests, 1, __ATOMIC_SEQ_CST);
    itt_wake(&channel->requests);
    for (uint64_t until_ns = clock_now_ns() + PATIENCE_NS; is_listened_to();) {
        uint32_t answers = __atomic_load_n(&channel->answers, __ATOMIC_SEQ_CST);
        if ((int32_t)(answers - request) >= 0)
            break;
        if (clock_now_ns() > until_ns)
            __atomic_store_n(&channel->is_closed, true, __ATOMIC_RELAXED);
        else
            itt_wait(&channel->answers, answers, 1);
    }
    errno = saved_errno;
}

static void pause_collection(void)
{
    ask_for_pause(true);
}

static void resume_collection(void)
{
    ask_for_pause(false);
}

static void name_thread(const char *name)
{
    send_event(ITT_THREAD_NAME, 0, name);
}

static void begin_task(__attribute__((unused)) const struct itt_domain *domain,
                       __attribute__((unused)) struct itt_id id,
                       __attribute__((unused)) struct itt_id parent, const struct itt_string *name)
{
    send_event(ITT_TASK_BEGIN, open_tasks++, name ? name->text : "task");
}

// It has no name, and is shown so that its end is not taken for that of the task around it.
static void begin_function_task(const struct itt_domain *domain, struct itt_id id,
                                struct itt_id parent)
{
    begin_task(domain, id, parent, NULL);
}

static void end_task(void)
{
    if (open_tasks)
        send_event(ITT_TASK_END, --open_tasks, NULL);
}

// One name always gives the same handles, which are never freed.
struct handles {
    struct itt_string string;
    struct itt_domain domain;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct handles *)left)->string.text,
                  ((const struct handles *)right)->string.text);
}

static struct handles *handles_of(const char *name)
{
    static void *all;
    if (!name)
        return NULL;
    pthread_mutex_lock(&names_lock);
    struct handles **found = tfind(&(struct handles){.string = {name}}, &all, compare_names);
    struct handles *handles = found ? *found : malloc(sizeof(*handles) + strlen(name) + 1);
    if (handles && !found) {
        const char *copy = memcpy(handles + 1, name, strlen(name) + 1);
        *handles = (struct handles){{copy}, {true, copy}};
        tsearch(handles, &all, compare_names);
    }
    pthread_mutex_unlock(&names_lock);
    return handles;
}

static struct itt_string *create_string(const char *text)
{
    struct handles *handles = handles_of(text);
    return handles ? &handles->string : NULL;
}

static struct itt_domain *create_domain(const char *name)
{
    struct handles *handles = handles_of(name);
    return handles ? &handles->domain : NULL;
}

static void before_fork(void)
{
    pthread_mutex_lock(&names_lock);
}

static void after_fork(void)
{
    own_tid = 0;
    pthread_mutex_unlock(&names_lock);
}

// The descriptor may have been closed and its number used again, so it is checked first.
static void open_channel(void)
{
    const char *number = getenv(ITT_CHANNEL_VARIABLE);
    int fd = number ? (int)strtol(number, NULL, 10) : -1;
    struct stat status;
    uint64_t magic = 0;
    if (fstat(fd, &status) < 0 || status.st_size != sizeof(*channel) ||
        pread(fd, &magic, sizeof(magic), 0) < 0 || magic != ITT_CHANNEL_MAGIC)
        return;
    void *mapped = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return;
    channel = mapped;
    pthread_atfork(before_fork, after_fork, after_fork);
}

void __itt_api_init(struct itt_global *global);

// Called once for each copy of the static part in the process.
void __itt_api_init(struct itt_global *global)
{
    static const struct {
        const char *name;
        void *function;
    } offered[] = {
        {"__itt_pause", pause_collection},      {"__itt_detach", pause_collection},
        {"__itt_resume", resume_collection},    {"__itt_thread_set_name", name_thread},
        {"__itt_domain_create", create_domain}, {"__itt_string_handle_create", create_string},
        {"__itt_task_begin", begin_task},       {"__itt_task_begin_fn", begin_function_task},
        {"__itt_task_end", end_task},
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_channel);
    for (struct itt_function *function = global->functions; function->name; function++) {
        *function->pointer = function->absent;
        for (size_t i = 0; channel && i < sizeof(offered) / sizeof(*offered); i++)
            if (strcmp(function->name, offered[i].name) == 0)
                *function->pointer = offered[i].function;
    }
}
