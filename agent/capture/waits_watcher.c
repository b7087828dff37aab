#include "capture/waits_watcher.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "host/proc.h"

#define SHORTEST_REST_US 2000
#define REST_PER_WORK 20
#define IDLE_REST_US 100000

struct watched {
    pid_t pid, tid; // a tid of 0 clears the list
    uint64_t sighted_timeslices;
};

struct watcher {
    GThread *thread;
    GAsyncQueue *requests, *sightings;
    struct watched stop; // its address is the request
};

void sighting_free(struct sighting *sighting)
{
    if (sighting)
        g_free(sighting->thread);
    g_free(sighting);
}

static void describe_call(pid_t tid, const struct blocked_thread *thread, struct waited_call *call)
{
    call->number = thread->syscall;
    memcpy(call->arguments, thread->arguments, sizeof(call->arguments));
    if (call->number < 0 || call->arguments[0] > INT_MAX)
        return;
    // The link's text says enough. Following it could hang on a dead file server.
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", tid, (int)call->arguments[0]);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!path)
        return;
    const char *inode = strchr(path, '[');
    bool is_socket = g_str_has_prefix(path, "socket:");
    call->file.mode = is_socket ? S_IFSOCK : g_str_has_prefix(path, "pipe:") ? S_IFIFO : S_IFREG;
    call->file.inode = inode ? g_ascii_strtoull(inode + 1, NULL, 10) : 0;
    if (*path == '/')
        g_strlcpy(call->file.name, strrchr(path, '/') + 1, FILE_NAME_BYTES);
}

// False once the thread is gone.
static bool look_at(struct watcher *watcher, struct watched *watched)
{
    struct proc_schedstat before, after;
    if (!proc_read_schedstat(watched->pid, watched->tid, &before))
        return false;
    if (before.timeslices == watched->sighted_timeslices)
        return true;
    struct blocked_thread *thread = blocked_thread_read(watched->pid, watched->tid);
    if (!thread)
        return true;
    struct sighting *sighting = g_new(struct sighting, 1);
    *sighting = (struct sighting){watched->tid, clock_now_ns(), .thread = thread};
    describe_call(watched->tid, thread, &sighting->call);
    if (!proc_read_schedstat(watched->pid, watched->tid, &after) ||
        after.timeslices != before.timeslices) {
        sighting_free(sighting);
        return true;
    }
    watched->sighted_timeslices = before.timeslices;
    g_async_queue_push(watcher->sightings, sighting);
    return true;
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    g_autoptr(GHashTable) all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint64_t due_ns = 0;;) {
        uint64_t now_ns = clock_now_ns();
        uint64_t rest_us =
            g_hash_table_size(all) ? (MAX(due_ns, now_ns) - now_ns) / NS_PER_US : IDLE_REST_US;
        struct watched *request = g_async_queue_timeout_pop(watcher->requests, rest_us);
        if (request == &watcher->stop)
            return NULL;
        if (request && request->tid) {
            g_hash_table_insert(all, GINT_TO_POINTER(request->tid), request);
        } else if (request) {
            g_hash_table_remove_all(all);
            g_free(request);
        } else {
            uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            GHashTableIter each;
            g_hash_table_iter_init(&each, all);
            for (void *watched; g_hash_table_iter_next(&each, NULL, &watched);)
                if (!look_at(watcher, watched))
                    g_hash_table_iter_remove(&each);
            uint64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
            due_ns = clock_now_ns() + MAX(SHORTEST_REST_US * NS_PER_US, REST_PER_WORK * work_ns);
        }
    }
}

struct watcher *watcher_create(void)
{
    struct watcher *watcher = g_new0(struct watcher, 1);
    watcher->requests = g_async_queue_new();
    watcher->sightings = g_async_queue_new_full((GDestroyNotify)sighting_free);
    watcher->thread = g_thread_new("watcher", watch, watcher);
    return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
    g_async_queue_push(watcher->requests, &watcher->stop);
    g_thread_join(watcher->thread);
    g_async_queue_unref(watcher->requests);
    g_async_queue_unref(watcher->sightings);
    g_free(watcher);
}

void watcher_add(struct watcher *watcher, pid_t pid, pid_t tid)
{
    struct watched watched = {pid, tid, UINT64_MAX};
    g_async_queue_push(watcher->requests, g_memdup2(&watched, sizeof(watched)));
}

void watcher_clear(struct watcher *watcher)
{
    watcher_add(watcher, 0, 0);
}

struct sighting *watcher_take(struct watcher *watcher)
{
    return g_async_queue_try_pop(watcher->sightings);
}
