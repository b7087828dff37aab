#include "doctor/trial.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/files.h"
#include "views/views.h"

#define WORKLOAD_CPU_NS (60 * NS_PER_MS)
#define WORKLOAD_SLEEP_US 20000
#define ATTACH_DURATION "--duration=0.5"
#define NOTIFY_FD 3

void trial_call(void)
{
    getppid();
}

void trial_workload(void)
{
    // Through a pointer, so that no call is inlined.
    void (*volatile call)(void) = trial_call;
    for (int i = 0; i < TRIAL_CALLS; i++)
        call();
    g_usleep(WORKLOAD_SLEEP_US);
    uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + WORKLOAD_CPU_NS;
    // Reading this clock is a system call, so the time is split between the two modes.
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int step = 0; step < 200; step++)
            continue;
}

static GStrv command_line(const char *const *options, uint32_t pid)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *attach = g_strdup_printf("--pid=%u", pid);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "/proc/self/exe", "hotline", "record", "--output=-", "--quiet",
                            "--runtime=native", "--no-sources",
                            "--notify-fd=" G_STRINGIFY(NOTIFY_FD), NULL);
    g_strv_builder_addv(words, (const char **)options);
    if (pid)
        g_strv_builder_add_many(words, attach, ATTACH_DURATION, "--every-module", NULL);
    else
        g_strv_builder_add_many(words, "--", program, "doctor", "--workload", NULL);
    return g_strv_builder_end(words);
}

static struct error *record(const char *const *options, uint32_t pid, struct trial *trial)
{
    AUTO_FD int result_fd = memfd_create("result", MFD_CLOEXEC);
    AUTO_FD int log_fd = memfd_create("log", MFD_CLOEXEC);
    AUTO_FD int notify_fd = memfd_create("notify", MFD_CLOEXEC);
    g_auto(GStrv) words = command_line(options, pid);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "HOTLINE_LOG", "debug", FALSE);
    g_autoptr(GError) failure = NULL;
    GPid child = 0;
    if (result_fd < 0 || log_fd < 0 || notify_fd < 0 ||
        !g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)words, (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO, NULL, NULL, -1, result_fd,
            log_fd, &notify_fd, (int[]){NOTIFY_FD}, 1, &child, NULL, NULL, NULL, &failure))
        return error_new(CODE_RESOURCE_LIMIT, "raise the limits on processes and descriptors",
                         "cannot start a trial recording: %s",
                         failure ? failure->message : g_strerror(errno));
    int status = 0;
    waitpid(child, &status, 0);
    trial->log = host_read("/proc/self/fd/%d", log_fd);
    g_autofree char *line = host_read("/proc/self/fd/%d", notify_fd);
    g_autoptr(json_t) answer = json_loads(line ?: "", 0, NULL);
    TRY(error_from_json(answer));
    if (!g_spawn_check_wait_status(status, &failure))
        return error_new(CODE_INTERNAL,
                         "report it, with the file from: hotline doctor --bundle FILE",
                         "a trial recording failed: %s", failure->message);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", result_fd);
    return profile_open(path, &trial->profile);
}

struct trial *trial_run(const char *const *options, uint32_t pid)
{
    struct trial *trial = g_new0(struct trial, 1);
    trial->error = record(options, pid, trial);
    return trial;
}

void trial_destroy(struct trial *trial)
{
    profile_destroy(trial->profile);
    error_free(trial->error);
    g_free(trial->log);
    g_free(trial);
}

json_t *trial_view(const struct trial *trial, const char *name)
{
    const struct view *view = NULL;
    json_t *reply = NULL;
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    if (trial->profile)
        error_free(view_find(name, &view) ?: view_run(view, trial->profile, &query, &reply));
    return reply;
}

const json_t *reply_diagnosis(const json_t *reply, enum code code)
{
    const json_t *all = json_object_get(reply, "diagnostics");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *each = json_array_get(all, i);
        if (g_strcmp0(json_string_value(json_object_get(each, "code")), code_name(code)) == 0)
            return each;
    }
    return NULL;
}
