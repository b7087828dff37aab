#include "runtimes/jvm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "host/files.h"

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

static bool has_hotspot_threads(pid_t pid)
{
    g_auto(GStrv) tids = host_list("/proc/%d/task", pid);
    bool runs_vm = false, handles_signals = false;
    for (char **tid = tids; *tid && !(runs_vm && handles_signals); tid++) {
        g_autofree char *name = host_read("/proc/%d/task/%s/comm", pid, *tid);
        runs_vm |= g_strcmp0(name, "VM Thread") == 0;
        handles_signals |= g_strcmp0(name, "Signal Dispatch") == 0;
    }
    return runs_vm && handles_signals;
}

static bool catches_quit(pid_t pid)
{
    g_autofree char *status = host_read("/proc/%d/status", pid);
    return g_ascii_strtoull(host_field(status, "SigCgt") ?: "", NULL, 16) >> (SIGQUIT - 1) & 1;
}

static bool may_be_signalled(struct jvm_request *request)
{
    if (!has_hotspot_threads(request->pid) || !catches_quit(request->pid))
        return fail(request, JVM_NOT_READY, "it is not a running HotSpot JVM");
    if (jvm_has_option(request->pid, request->identity, "+DisableAttachMechanism"))
        return fail(request, JVM_REFUSED, "its attach mechanism is switched off");
    return true;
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
        fail(request, errno == EEXIST ? JVM_NOT_READY : JVM_REFUSED, "its /tmp cannot be written");
        return -1;
    }
    int fd = -1;
    struct pollfd ended = {request->pid_fd, POLLIN};
    if (syscall(SYS_pidfd_send_signal, request->pid_fd, SIGQUIT, NULL, 0) == 0) {
        for (int waited = 0; fd < 0 && waited < PATIENCE_MS && !poll(&ended, 1, RETRY_MS);
             waited += RETRY_MS)
            fd = connect_to(request);
    }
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
    bool may_signal = may_be_signalled(request);
    AUTO_FD int fd = -1;
    if (become_user(request) && (fd = connect_to(request)) < 0 && may_signal)
        fd = wake_and_connect(request);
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
