#include "server/recorders.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "result/file.h"
#include "server/locked.h"

#define OWN_EXECUTABLE "/proc/self/exe"
#define NOTIFY_FD 3
#define FINISH_TIMEOUT_NS (30 * NS_PER_S)
#define FINISH_POLL_US 10000

struct recorders {
    uint64_t limit;
    struct rlimit descriptors;
    GMutex lock; // also for the fields of each recorder
    GCond changed;
    GQueue living;
    bool finishing;
};

struct recorder {
    struct recorders *all;
    const struct recorder_job *job; // until it has answered
    bool exempt;
    bool answered;
    struct error *refusal;
    char *path;
    int result_fd;
    pid_t pid; // 0 unless it may be signalled
    bool signalled;
    bool ended;
};

struct recorders *recorders_create(uint64_t limit)
{
    struct recorders *recorders = g_atomic_rc_box_new0(struct recorders);
    recorders->limit = limit;
    getrlimit(RLIMIT_NOFILE, &recorders->descriptors);
    return recorders;
}

void recorders_release(struct recorders *recorders)
{
    g_atomic_rc_box_release(recorders);
}

static void recorder_clear(void *data)
{
    struct recorder *recorder = data;
    fd_clear(&recorder->result_fd);
    g_free(recorder->path);
    recorders_release(recorder->all);
}

void recorder_release(struct recorder *recorder)
{
    g_atomic_rc_box_release_full(recorder, recorder_clear);
}

// A session of its own keeps the agent's terminal from the child and the commands that it launches.
static void prepare_child(void *descriptors)
{
    if (descriptors)
        setrlimit(RLIMIT_NOFILE, descriptors);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static GStrvBuilder *own_command(void)
{
    GStrvBuilder *builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, OWN_EXECUTABLE, "hotline", NULL);
    return builder;
}

static struct error *cannot_start(const GError *problem)
{
    return error_new(CODE_RESOURCE_LIMIT,
                     "check the agent's limits on processes, descriptors and memory",
                     "cannot start a child process: %s", problem->message);
}

static struct error *spawn(const struct recorder *recorder, pid_t *pid, FILE **notices)
{
    const struct recorder_job *job = recorder->job;
    g_autoptr(GStrvBuilder) builder = own_command();
    g_strv_builder_add_many(builder, "record", "--quiet", "--notify-fd=" G_STRINGIFY(NOTIFY_FD),
                            NULL);
    for (unsigned i = 0; i < job->words->len; i++)
        g_strv_builder_add(builder, job->words->pdata[i]);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    g_autoptr(GError) problem = NULL;
    int pipe[2];
    if (!g_unix_open_pipe(pipe, FD_CLOEXEC, &problem))
        return cannot_start(problem);
    *notices = fdopen(pipe[0], "r");
    AUTO_FD int notify_fd = pipe[1];
    GSpawnFlags flags =
        G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
        (job->output_fd ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL) |
        (log_enabled(LOG_LEVEL_INFO) && !job->launches ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
    if (!g_spawn_async_with_pipes_and_fds(
            job->folder, (const char *const *)argv, (const char *const *)job->environment, flags,
            prepare_child, &recorder->all->descriptors, -1, job->output_fd ? *job->output_fd : -1,
            -1, &notify_fd, &(int){NOTIFY_FD}, 1, pid, NULL, NULL, NULL, &problem))
        return cannot_start(problem);
    return NULL;
}

static struct error *await_start(const struct recorder_job *job, FILE *notices, char **path)
{
    g_autoptr(json_t) notice = json_loadf(notices, JSON_DISABLE_EOF_CHECK, NULL);
    TRY(error_from_json(notice));
    const char *name = json_string_value(json_object_get(notice, "path"));
    if (!notice || (!name && !job->output_fd))
        return error_new(CODE_INTERNAL, "run the same 'hotline record' in a shell to see why",
                         "the recorder ended before it began to sample");
    *path = job->output_fd ? NULL : g_canonicalize_filename(name, job->folder);
    return NULL;
}

static void signal_finish(struct recorder *recorder)
{
    recorder->signalled = true;
    if (recorder->pid)
        kill(recorder->pid, SIGTERM);
}

static void *supervise(void *data)
{
    AUTO_RECORDER recorder = data;
    struct recorders *all = recorder->all;
    g_autoptr(FILE) notices = NULL;
    pid_t pid = 0;
    char *path = NULL;
    struct error *refusal = spawn(recorder, &pid, &notices);
    if (!refusal)
        refusal = await_start(recorder->job, notices, &path);

    g_mutex_lock(&all->lock);
    recorder->answered = true;
    recorder->refusal = refusal;
    recorder->path = path;
    recorder->result_fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    recorder->pid = pid;
    if (all->finishing)
        signal_finish(recorder);
    g_cond_broadcast(&all->changed);
    g_mutex_unlock(&all->lock);

    // It stays a zombie until nobody can signal its pid any more.
    if (pid)
        TEMP_FAILURE_RETRY(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
    LOCKED(&all->lock);
    if (pid)
        waitpid(pid, NULL, 0);
    recorder->pid = 0;
    recorder->ended = true;
    g_queue_remove(&all->living, recorder);
    g_cond_broadcast(&all->changed);
    return NULL;
}

// One that has finished its result lives on for as long as its launched command does.
static unsigned count_recording(const struct recorders *recorders, bool exempt_too)
{
    unsigned count = 0;
    for (const GList *link = recorders->living.head; link; link = link->next) {
        const struct recorder *recorder = link->data;
        count += (exempt_too || !recorder->exempt) && !recorder->refusal &&
                 (recorder->result_fd < 0 || result_is_being_recorded(recorder->result_fd));
    }
    return count;
}

unsigned recorders_running(struct recorders *recorders)
{
    LOCKED(&recorders->lock);
    return count_recording(recorders, false);
}

struct error *recorders_start(struct recorders *recorders, const struct recorder_job *job,
                              struct recorder **out)
{
    LOCKED(&recorders->lock);
    if (recorders->finishing)
        return error_new(CODE_BUSY, "try again once it is back", "the agent is shutting down");
    if (!job->exempt && count_recording(recorders, false) >= recorders->limit)
        return error_new(CODE_BUSY, "stop one, or start the agent with a larger --max-recordings",
                         "the agent has its limit of %" G_GUINT64_FORMAT " recordings at one time",
                         recorders->limit);

    AUTO_RECORDER recorder = g_atomic_rc_box_new(struct recorder);
    *recorder = (struct recorder){.all = g_atomic_rc_box_acquire(recorders),
                                  .job = job,
                                  .exempt = job->exempt,
                                  .result_fd = -1};
    g_autoptr(GError) problem = NULL;
    GThread *thread = g_thread_try_new("recorder", supervise, recorder, &problem);
    if (!thread)
        return cannot_start(problem);
    // The thread cannot drop this reference before we let go of the lock.
    g_queue_push_tail(&recorders->living, g_atomic_rc_box_acquire(recorder));
    g_thread_unref(thread);
    while (!recorder->answered)
        g_cond_wait(&recorders->changed, &recorders->lock);
    TRY(recorder->refusal);
    *out = g_steal_pointer(&recorder);
    return NULL;
}

const char *recorder_path(const struct recorder *recorder)
{
    return recorder->path;
}

void recorder_stop(struct recorder *recorder)
{
    LOCKED(&recorder->all->lock);
    signal_finish(recorder);
}

bool recorder_wait(struct recorder *recorder, uint64_t timeout_ns)
{
    struct recorders *all = recorder->all;
    int64_t end_us = g_get_monotonic_time() + (int64_t)(timeout_ns / NS_PER_US);
    LOCKED(&all->lock);
    while (!recorder->ended && g_cond_wait_until(&all->changed, &all->lock, end_us))
        continue;
    return recorder->ended;
}

void recorders_finish(struct recorders *recorders)
{
    LOCKED(&recorders->lock);
    recorders->finishing = true;
    for (const GList *link = recorders->living.head; link; link = link->next) {
        struct recorder *recorder = link->data;
        // A second signal would end it before its result is finished.
        if (!recorder->signalled &&
            (recorder->result_fd < 0 || result_is_being_recorded(recorder->result_fd)))
            signal_finish(recorder);
    }
    uint64_t end_ns = clock_now_ns() + FINISH_TIMEOUT_NS;
    while (count_recording(recorders, true) && clock_now_ns() < end_ns)
        g_cond_wait_until(&recorders->changed, &recorders->lock,
                          g_get_monotonic_time() + FINISH_POLL_US);
}

struct error *hotline_run_for_json(const char *const *words, json_t **reply)
{
    g_autoptr(GStrvBuilder) builder = own_command();
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *printed = NULL, *complaint = NULL;
    g_autoptr(GError) problem = NULL;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_FILE_AND_ARGV_ZERO, prepare_child, NULL, &printed,
                      &complaint, NULL, &problem))
        return cannot_start(problem);
    *reply = json_loads(printed, 0, NULL);
    if (*reply)
        return NULL;
    return error_with_fix(error_new(CODE_INTERNAL, NULL, "%s", g_strchomp(complaint)),
                          "run 'hotline %s' in a shell on the agent's machine", words[0]);
}
