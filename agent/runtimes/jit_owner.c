#include "runtimes/jit_owner.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "binary/claim.h"
#include "host/files.h"
#include "host/proc.h"

#define PERF_MAP_PATH "/tmp/perf-%d.map"
// Files are stamped by a coarse clock, and /proc gives a process's start by another.
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

static uint64_t monotonic_from(clockid_t clock, uint64_t time_ns)
{
    uint64_t offset_ns = clock_read_ns(clock) - clock_now_ns();
    return MAX((int64_t)(time_ns - offset_ns), 0);
}

struct jit_owner jit_owner_of(struct process *process, const char **why_unnamed)
{
    struct jit_owner owner = {process, process->is_live ? process->start_ns : 0, why_unnamed};
    struct proc_stat stat;
    if (process->is_live && !process->start_ns)
        owner.since_ns = proc_read_stat(process->pid, 0, &stat)
                             ? monotonic_from(CLOCK_BOOTTIME, stat.started_ns)
                             : clock_now_ns();
    return owner;
}

uint64_t jit_file_written_ns(int fd)
{
    struct stat file = {0};
    fstat(fd, &file);
    return monotonic_from(CLOCK_REALTIME,
                          (uint64_t)file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec);
}

int jit_owner_open(const struct jit_owner *owner, const char *path)
{
    const struct identity *identity = process_identity(owner->process);
    AUTO_FD int fd = identity_open(identity, path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return -1;
    if (file.st_uid != identity->uid && file.st_uid != 0) {
        *owner->why_unnamed = "its map file belongs to another user";
        return -1;
    }
    return jit_file_written_ns(fd) + CLOCK_SLACK_NS >= owner->since_ns ? g_steal_fd(&fd) : -1;
}

int jit_owner_open_perf_map(const struct jit_owner *owner)
{
    g_autofree char *path = g_strdup_printf(PERF_MAP_PATH, process_inner_pid(owner->process));
    return jit_owner_open(owner, path);
}

int jit_owner_open_removed_perf_map(const struct jit_owner *owner)
{
    g_autofree char *wanted =
        g_strdup_printf(PERF_MAP_PATH " (deleted)", process_inner_pid(owner->process));
    pid_t tid = process_live_tid(owner->process);
    g_auto(GStrv) numbers = host_list("/proc/%d/fd", tid);
    for (char **number = numbers; *number; number++) {
        g_autofree char *link = g_strdup_printf("/proc/%d/fd/%s", tid, *number);
        g_autofree char *path = g_file_read_link(link, NULL);
        AUTO_FD int fd = g_strcmp0(path, wanted) == 0 ? open(link, O_PATH | O_CLOEXEC) : -1;
        // It is opened with our rights, so only what its user owns will do.
        struct stat file;
        if (fd >= 0 && fstat(fd, &file) == 0 && file.st_nlink == 0 &&
            file.st_uid == process_identity(owner->process)->uid)
            return reopen_regular_file(g_steal_fd(&fd));
    }
    return -1;
}

bool jit_owner_has_perf_map(const struct jit_owner *owner)
{
    AUTO_FD int fd =
        jit_owner_open_perf_map(&(struct jit_owner){owner->process, 0, owner->why_unnamed});
    return fd >= 0;
}

void jit_owner_remove_files(const struct jit_owner *owner)
{
    static const char *const formats[] = {PERF_MAP_PATH, "/tmp/perfinfo-%d.map",
                                          "/tmp/jit-%d.dump"};
    size_t count = owner->process->jitdump_path ? G_N_ELEMENTS(formats) : 1;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf(formats[i], process_inner_pid(owner->process));
        identity_remove(process_identity(owner->process), path);
    }
}
