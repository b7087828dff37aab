#include "symbols/symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "symbols/kernel_answers.h"

static const struct {
    const char *role;
    time_t patience_s; // with one question
} lane_kinds[LANE_COUNT] = {
    [LANE_NAMES] = {"names", 30},
    [LANE_DETAILS] = {"details", 120},
    [LANE_DEBUGINFOD] = {"debuginfod", 600},
};

struct lane_state {
    struct symbolizer *symbolizer;
    enum lane lane;
    GAsyncQueue *jobs; // NULL until the thread runs; the lane itself in it means stop
    pthread_t thread;
    pid_t child;
    int socket;
    struct kernel_symbols *kernel;
};

struct symbolizer {
    struct broker *broker;
    GAsyncQueue *done;
    unsigned open_jobs[LANE_COUNT];
    GMutex lock; // for `is_ending` and changes to the lanes' sockets
    bool is_ending;
    struct lane_state lanes[LANE_COUNT];
};

struct job *job_new(enum lane lane, enum question kind, const struct module_description *module,
                    const struct module_files *files)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){lane,
                        kind,
                        g_byte_array_new(),
                        *files,
                        .answer.failed = true,
                        .module_id = module->id,
                        .version = module->version};
    wire_u8(job->question, kind);
    description_put(job->question, module);
    return job;
}

void job_free(struct job *job)
{
    g_byte_array_unref(job->question);
    g_clear_pointer(&job->received, g_byte_array_unref);
    g_free(job);
}

// A child that reads binaries has no use for our secrets.
static GStrv child_environment(enum lane lane)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **entry = environ; *entry; entry++)
        if (lane == LANE_DEBUGINFOD || g_str_has_prefix(*entry, "LD_LIBRARY_PATH=") ||
            g_str_has_prefix(*entry, "HOTLINE_LOG="))
            g_strv_builder_add(kept, *entry);
    return g_strv_builder_end(kept);
}

// In a session of its own, so that the terminal's Ctrl-C leaves it to finish the recording.
static pid_t spawn_child(enum lane lane, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET_FD);
    for (int fd = 0; fd <= (log_enabled(LOG_LEVEL_INFO) ? STDOUT_FILENO : STDERR_FILENO); fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_SOCKET_FD + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    char *arguments[] = {"hotline", "symbolizer", (char *)lane_kinds[lane].role, NULL};
    g_auto(GStrv) environment = child_environment(lane);
    pid_t child = 0;
    errno = posix_spawn(&child, "/proc/self/exe", &actions, &attributes, arguments, environment);
    if (errno)
        log_info("cannot start the symbolizer: %s", g_strerror(errno));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static void start_child(struct lane_state *state)
{
    int ends[2];
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&state->symbolizer->lock);
    if (state->symbolizer->is_ending || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    struct timeval patience = {.tv_sec = lane_kinds[state->lane].patience_s};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    state->socket = ends[0];
    state->child = spawn_child(state->lane, ends[1]);
    close(ends[1]);
}

static void end_child(struct lane_state *state)
{
    g_mutex_lock(&state->symbolizer->lock);
    fd_clear(&state->socket);
    g_mutex_unlock(&state->symbolizer->lock);
    if (state->child > 0 && kill(state->child, SIGKILL) == 0)
        waitpid(state->child, NULL, 0);
    state->child = 0;
}

static bool hand_over_file(struct lane_state *state, const struct job *job, struct bytes *asked)
{
    struct file_request request = {.place = bytes_u8(asked)};
    request.path = bytes_string(asked);
    request.number = bytes_u32(asked);
    request.author_uid = bytes_u32(asked);
    request.author_gid = bytes_u32(asked);
    g_autofree char *found_path = NULL;
    AUTO_FD int fd = broker_open(state->symbolizer->broker, &job->files, &request, &found_path);
    uint32_t failure = fd < 0 ? errno : 0;
    g_autoptr(GByteArray) reply = g_byte_array_new();
    wire_u32(reply, failure);
    wire_string(reply, found_path);
    return wire_send(state->socket, reply, fd);
}

static void ask_child(struct lane_state *state, struct job *job)
{
    // A child that died while it was idle says nothing about this module.
    bool is_well = state->socket >= 0 && wire_send(state->socket, job->question, -1);
    if (!is_well) {
        end_child(state);
        start_child(state);
        is_well = wire_send(state->socket, job->question, -1);
    }
    uint64_t deadline_ns = clock_now_ns() + lane_kinds[state->lane].patience_s * NS_PER_S;
    while (is_well && clock_now_ns() < deadline_ns) {
        g_autoptr(GByteArray) message = wire_receive(state->socket, NULL);
        if (!message)
            break;
        struct bytes said = bytes_of(message->data, message->len);
        if (bytes_u8(&said) == WORKER_ANSWERS) {
            job->received = g_steal_pointer(&message);
            job->answer = said;
            return;
        }
        is_well = hand_over_file(state, job, &said);
    }
    log_info("the symbolizer gave no answer about module %u", job->module_id);
    end_child(state);
}

static void ask_kernel(struct lane_state *state, struct job *job)
{
    if (!state->kernel)
        state->kernel = kernel_symbols_create();
    job->received = g_byte_array_new();
    kernel_answer(state->kernel, bytes_of(job->question->data, job->question->len), job->received);
    job->answer = bytes_of(job->received->data, job->received->len);
}

static void *run_lane(void *data)
{
    struct lane_state *state = data;
    for (void *job = NULL; (job = g_async_queue_pop(state->jobs)) != state;) {
        (state->lane == LANE_KERNEL ? ask_kernel : ask_child)(state, job);
        g_async_queue_push(state->symbolizer->done, job);
    }
    end_child(state);
    kernel_symbols_destroy(state->kernel);
    return NULL;
}

struct symbolizer *symbolizer_create(struct broker *broker)
{
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->broker = broker;
    symbolizer->done = g_async_queue_new_full((GDestroyNotify)job_free);
    g_mutex_init(&symbolizer->lock);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        symbolizer->lanes[lane] = (struct lane_state){symbolizer, lane, .socket = -1};
    return symbolizer;
}

bool symbolizer_destroy(struct symbolizer *symbolizer)
{
    g_mutex_lock(&symbolizer->lock);
    symbolizer->is_ending = true;
    for (struct lane_state *state = symbolizer->lanes; state < symbolizer->lanes + LANE_COUNT;
         state++) {
        if (state->socket >= 0)
            shutdown(state->socket, SHUT_RDWR);
        if (state->jobs)
            g_async_queue_push_front(state->jobs, state);
    }
    g_mutex_unlock(&symbolizer->lock);

    struct timespec deadline = {.tv_sec = time(NULL) + 3};
    for (struct lane_state *state = symbolizer->lanes; state < symbolizer->lanes + LANE_COUNT;
         state++) {
        if (state->jobs && pthread_timedjoin_np(state->thread, NULL, &deadline) != 0)
            return false;
        g_clear_pointer(&state->jobs, g_async_queue_unref);
    }
    g_async_queue_unref(symbolizer->done);
    g_mutex_clear(&symbolizer->lock);
    broker_destroy(symbolizer->broker);
    g_free(symbolizer);
    return true;
}

// Signals are for the thread that waits for them.
static void start_lane(struct lane_state *state)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    state->jobs = g_async_queue_new_full((GDestroyNotify)job_free);
    if (pthread_create(&state->thread, &attributes, run_lane, state) != 0)
        g_clear_pointer(&state->jobs, g_async_queue_unref);
    pthread_attr_destroy(&attributes);
}

void symbolizer_ask(struct symbolizer *symbolizer, struct job *job)
{
    struct lane_state *state = &symbolizer->lanes[job->lane];
    if (!state->jobs)
        start_lane(state);
    symbolizer->open_jobs[job->lane]++;
    g_async_queue_push(state->jobs ?: symbolizer->done, job);
}

unsigned symbolizer_open_jobs(const struct symbolizer *symbolizer, enum lane lane)
{
    return symbolizer->open_jobs[lane];
}

struct job *symbolizer_collect(struct symbolizer *symbolizer, uint64_t timeout_ns)
{
    struct job *job = timeout_ns
                          ? g_async_queue_timeout_pop(symbolizer->done, timeout_ns / NS_PER_US)
                          : g_async_queue_try_pop(symbolizer->done);
    if (job)
        symbolizer->open_jobs[job->lane]--;
    return job;
}
