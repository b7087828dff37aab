#include "runtimes/jvm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/cleanup.h"

enum { PATIENCE_MS = 3000, RETRY_MS = 5 };

struct jvm_request {
    GThread *thread;
    int is_done;
    pid_t pid, inner_pid;
    int pid_fd; // a signal sent through it cannot reach a later process with the same pid
    struct identity *identity;
    enum jvm_outcome outcome;
    const char *why;
};

static bool fail(struct jvm_request *request, enum jvm_outcome outcome, const char *why)
{
    request->outcome = outcome;
    request->why = why;
    return false;
}

// The JVM opens that path while it holds up its compiler, so a FIFO there would hang it, and a
// link would have it overwrite another file.
static bool may_write_map(struct jvm_request *request)
{
    g_autofree char *name = g_strdup_printf("perf-%d.map", request->inner_pid);
    AUTO_FD int folder = identity_find(request->identity, "/tmp");
    struct stat file;
    return fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) != 0 ||
           (S_ISREG(file.st_mode) && file.st_nlink == 1 && file.st_uid == request->identity->uid) ||
           fail(request, JVM_REFUSED, "something that is not its own lies at /tmp/perf-PID.map");
}

// For this thread alone, and for good. The real ids stay, so that the user cannot signal us.
static bool become_user(struct jvm_request *request)
{
    const struct identity *user = request->identity;
    if (user->uid == geteuid() && user->gid == getegid())
        return true;
    if (syscall(SYS_setgroups, user->group_count, user->groups) == 0 &&
        syscall(SYS_setresgid, -1, user->gid, -1) == 0 &&
        syscall(SYS_setresuid, -1, user->uid, -1) == 0)
        return true;
    return fail(request, JVM_REFUSED, "only its own user or root may ask it");
}

static int connect_to(const struct jvm_request *request)
{
    g_autofree char *path = g_strdup_printf("/tmp/.java_pid%d", request->inner_pid);
    AUTO_FD int path_fd = identity_find(request->identity, path);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", path_fd);
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_the_jvm =
        path_fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == request->pid;
    return is_the_jvm ? g_steal_fd(&fd) : -1;
}

static int wake_and_connect(struct jvm_request *request)
{
    g_autofree char *trigger = g_strdup_printf(".attach_pid%d", request->inner_pid);
    AUTO_FD int folder = identity_find(request->identity, "/tmp");
    AUTO_FD int file = openat(folder, trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        if (errno == EEXIST)
            fail(request, JVM_NOT_READY, "another attach has left /tmp/.attach_pidPID");
        else
            fail(request, JVM_REFUSED, "its /tmp cannot be written");
        return -1;
    }
    int fd = -1;
    struct pollfd ended = {request->pid_fd, POLLIN};
    bool was_signalled = syscall(SYS_pidfd_send_signal, request->pid_fd, SIGQUIT, NULL, 0) == 0;
    if (was_signalled) {
        for (int waited = 0; fd < 0 && waited < PATIENCE_MS && !poll(&ended, 1, RETRY_MS);
             waited += RETRY_MS)
            fd = connect_to(request);
    }
    // A JVM that is slow to take the signal prints its threads unless the trigger is still there.
    if (fd >= 0 || !was_signalled || poll(&ended, 1, 0))
        unlinkat(folder, trigger, 0);
    if (fd < 0)
        fail(request, JVM_REFUSED, "it did not open its attach socket");
    return fd;
}

static bool converse(struct jvm_request *request, int fd)
{
    // The protocol's version, the operation and its three arguments.
    static const char question[] = "1\0jcmd\0Compiler.perfmap\0\0";
    char answer[256] = "";
    struct pollfd answered = {fd, POLLIN};
    if (send(fd, question, sizeof question, MSG_NOSIGNAL) != sizeof question ||
        poll(&answered, 1, PATIENCE_MS) != 1 || read(fd, answer, sizeof answer - 1) <= 0)
        return fail(request, JVM_NOT_READY, "it did not answer");
    return g_str_has_prefix(answer, "0\n") ||
           fail(request, JVM_REFUSED, "it has no Compiler.perfmap command");
}

static void *ask(void *data)
{
    struct jvm_request *request = data;
    // Our own rights are needed to look at another user's process.
    struct jvm_failure objection = jvm_check_signal(request->pid, request->identity);
    AUTO_FD int fd = -1;
    if (may_write_map(request) && become_user(request) && (fd = connect_to(request)) < 0) {
        if (objection.why)
            fail(request, objection.outcome, objection.why);
        else
            fd = wake_and_connect(request);
    }
    if (fd >= 0 && converse(request, fd))
        request->outcome = JVM_WROTE_MAP;
    g_atomic_int_set(&request->is_done, true);
    return NULL;
}

struct jvm_request *jvm_request_start(struct process *process)
{
    struct jvm_request *request = g_new0(struct jvm_request, 1);
    request->pid = process->pid;
    request->pid_fd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    request->inner_pid = process_inner_pid(process);
    request->identity = identity_ref(process_identity(process));
    request->thread = g_thread_new("jvm", ask, request);
    return request;
}

bool jvm_request_is_done(const struct jvm_request *request)
{
    return g_atomic_int_get(&request->is_done);
}

enum jvm_outcome jvm_request_finish(struct jvm_request *request, const char **why)
{
    g_thread_join(request->thread);
    enum jvm_outcome outcome = request->outcome;
    *why = outcome == JVM_WROTE_MAP ? NULL : request->why;
    fd_clear(&request->pid_fd);
    identity_unref(request->identity);
    g_free(request);
    return outcome;
}
