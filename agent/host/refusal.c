#include "host/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "host/files.h"
#include "host/proc.h"

#define SUDO_OR "run Hotline with sudo, or "
#define IN_CONTAINER "start the container with --cap-add SYS_ADMIN --cap-add SYS_PTRACE"

struct refusal {
    enum kernel_request request;
    int error_number;
    uint32_t pid;
    const char *what; // "cannot sample pid 412"
    struct proc_status self;
    bool nested; // in a user namespace, whose capabilities do not count for any of this
};

static bool capable(const struct refusal *refusal, int capability)
{
    return !refusal->nested && (refusal->self.capabilities >> capability & 1);
}

static bool capable_or_admin(const struct refusal *refusal, int capability)
{
    return capable(refusal, capability) || capable(refusal, CAP_SYS_ADMIN);
}

static struct error *out_of_descriptors(const struct refusal *refusal)
{
    if (refusal->error_number == ENFILE)
        return error_new(CODE_RESOURCE_LIMIT, "raise the sysctl fs.file-max",
                         "%s: the machine is out of file descriptors", refusal->what);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return error_new(
        CODE_RESOURCE_LIMIT,
        "raise the limit (ulimit -n, or LimitNOFILE= for a service), or run with sudo: "
        "the bpf source needs no descriptors for each thread",
        "%s: all %ju file descriptors that Hotline may open are in use", refusal->what,
        (uintmax_t)limit.rlim_cur);
}

static struct error *out_of_locked_memory(const struct refusal *refusal)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return error_new(CODE_RESOURCE_LIMIT,
                     "end this user's other recordings, raise ulimit -l, or run: sudo sysctl "
                     "kernel.perf_event_mlock_kb=8192",
                     "%s: the locked memory allowed is used up (perf_event_mlock_kb is %" PRId64
                     " for each CPU, and ulimit -l is %ju KB)",
                     refusal->what, host_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb"),
                     (uintmax_t)limit.rlim_cur / 1024);
}

// The kernel answers nonsense with EINVAL before it checks any rights. A filter comes earlier
// still.
static struct error *blocked_by_seccomp(const struct refusal *refusal)
{
    if (!refusal->self.seccomp || refusal->request == REQUEST_PROCESS)
        return NULL;
    bool bpf = refusal->request == REQUEST_BPF;
    if (bpf)
        syscall(SYS_bpf, INT_MAX, NULL, 0);
    else
        syscall(SYS_perf_event_open, NULL, 0, -1, -1, ULONG_MAX);
    if (errno == EINVAL)
        return NULL;
    return error_new(CODE_NO_PERMISSION,
                     IN_CONTAINER " (or --security-opt seccomp=unconfined); for a service, allow "
                                  "the call in SystemCallFilter=",
                     "%s: a seccomp filter blocks the %s system call", refusal->what,
                     bpf ? "bpf" : "perf_event_open");
}

static bool can_sample_self(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .disabled = true,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    AUTO_FD int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0;
}

static const char *why_root_is_not_enough(const struct refusal *refusal)
{
    if (refusal->nested)
        return " (root in a user namespace does not count)";
    return refusal->self.effective_uid == 0 ? " (root's capabilities were dropped)" : "";
}

static const char *gain_rights(const struct refusal *refusal)
{
    if (refusal->nested)
        return "run Hotline as the host's root, outside the user namespace";
    return refusal->self.effective_uid == 0 ? IN_CONTAINER : "run Hotline with sudo";
}

static struct error *blocked_by_paranoid(const struct refusal *refusal)
{
    if (refusal->request == REQUEST_BPF || refusal->request == REQUEST_PROCESS)
        return NULL;
    int level = (int)host_read_number(2, "/proc/sys/kernel/perf_event_paranoid");
    // Only Debian's and Ubuntu's kernels give levels above 2 a meaning.
    bool forbids_all = level > 2 && !capable(refusal, CAP_SYS_ADMIN) && !can_sample_self();
    int needed = refusal->request == REQUEST_CPU_EVENT      ? 0
                 : refusal->request == REQUEST_KERNEL_EVENT ? 1
                                                            : 2;
    if (!forbids_all && (MIN(level, 2) <= needed || capable_or_admin(refusal, CAP_PERFMON)))
        return NULL;
    struct error *error = error_new(
        CODE_NO_PERMISSION, NULL, "%s: perf_event_paranoid is %d, which %s%s", refusal->what, level,
        forbids_all ? "forbids all profiling without CAP_SYS_ADMIN"
                    : "allows that only with CAP_PERFMON",
        why_root_is_not_enough(refusal));
    return error_with_fix(error, "%s, or%s run: sudo sysctl kernel.perf_event_paranoid=%d",
                          gain_rights(refusal),
                          needed ? "" : " (enough for --system, but not for BPF)", needed);
}

static struct error *lacks_bpf_capabilities(const struct refusal *refusal)
{
    bool has_bpf = capable_or_admin(refusal, CAP_BPF);
    bool has_perfmon = capable_or_admin(refusal, CAP_PERFMON);
    if (refusal->request != REQUEST_BPF || (has_bpf && has_perfmon))
        return NULL;
    const char *missing = has_bpf       ? "capability CAP_PERFMON"
                          : has_perfmon ? "capability CAP_BPF"
                                        : "capabilities CAP_BPF and CAP_PERFMON";
    return error_new(CODE_NO_PERMISSION, gain_rights(refusal), "%s: Hotline lacks the %s%s",
                     refusal->what, missing, why_root_is_not_enough(refusal));
}

static struct error *not_our_process(const struct refusal *refusal)
{
    struct proc_status target;
    if (!refusal->pid || capable(refusal, CAP_SYS_PTRACE) ||
        !proc_read_status(refusal->pid, &target))
        return NULL;
    const struct proc_status *self = &refusal->self;
    g_autofree char *owner = proc_user_name(target.uid);
    if (target.uid != self->uid)
        return error_with_fix(error_new(CODE_NO_PERMISSION, NULL,
                                        "%s: it belongs to another user, %s, and Hotline lacks "
                                        "the capability CAP_SYS_PTRACE",
                                        refusal->what, owner),
                              "%s, or run it as %s", gain_rights(refusal), owner);
    // The kernel gives the files of a process that may not be inspected to root.
    g_autofree char *path = g_strdup_printf("/proc/%u/mem", refusal->pid);
    struct stat memory;
    bool guarded = stat(path, &memory) == 0 && memory.st_uid != target.effective_uid;
    if (guarded || target.effective_uid != self->uid || target.effective_gid != self->gid ||
        (target.capabilities & ~self->capabilities))
        return error_new(CODE_NO_PERMISSION, gain_rights(refusal),
                         "%s: it is setuid, holds capabilities or has marked itself not dumpable, "
                         "so only CAP_SYS_PTRACE may inspect it",
                         refusal->what);
    return NULL;
}

static struct error *blocked_by_yama(const struct refusal *refusal)
{
    int scope = (int)host_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
    if (refusal->request != REQUEST_PROCESS || scope == 0 ||
        (scope < 3 && capable(refusal, CAP_SYS_PTRACE)))
        return NULL;
    return error_new(CODE_NO_PERMISSION,
                     scope < 3 ? SUDO_OR "run: sudo sysctl kernel.yama.ptrace_scope=0"
                               : "lower kernel.yama.ptrace_scope in /etc/sysctl.d and reboot",
                     "%s: kernel.yama.ptrace_scope is %d", refusal->what, scope);
}

static struct error *blocked_by_lockdown(const struct refusal *refusal)
{
    g_autofree char *modes = host_read("/sys/kernel/security/lockdown");
    if (!modes || !strstr(modes, "[confidentiality]") || refusal->request == REQUEST_PROCESS)
        return NULL;
    return error_new(CODE_NO_PERMISSION, "boot with lockdown=integrity, or use --capture perf",
                     "%s: the kernel is locked down for confidentiality", refusal->what);
}

static struct error *explain_denial(const struct refusal *refusal)
{
    TRY(blocked_by_seccomp(refusal));
    TRY(blocked_by_paranoid(refusal));
    TRY(lacks_bpf_capabilities(refusal));
    TRY(not_our_process(refusal));
    TRY(blocked_by_yama(refusal));
    TRY(blocked_by_lockdown(refusal));
    if (refusal->error_number == ENOSYS)
        return error_new(CODE_NO_PERMISSION,
                         "use a kernel built with CONFIG_PERF_EVENTS and CONFIG_BPF_SYSCALL; "
                         "sandboxes such as gVisor have neither",
                         "%s: this kernel lacks the system call", refusal->what);
    // The verifier turns a program down with EACCES.
    if (refusal->request == REQUEST_BPF && refusal->error_number == EACCES)
        return NULL;
    return error_new(CODE_NO_PERMISSION, "look for the denial with: sudo dmesg | grep -i denied",
                     "%s: no setting or capability explains the refusal, so a security module such "
                     "as SELinux or AppArmor made it",
                     refusal->what);
}

static char *describe(enum kernel_request request, uint32_t pid)
{
    switch (request) {
    case REQUEST_TASK_EVENT:
        return pid ? g_strdup_printf("cannot sample pid %u", pid) : g_strdup("cannot sample");
    case REQUEST_KERNEL_EVENT:
        return g_strdup("cannot sample in the kernel");
    case REQUEST_CPU_EVENT:
        return g_strdup("cannot sample whole CPUs");
    case REQUEST_RING:
        return g_strdup("cannot map a sample buffer");
    case REQUEST_BPF:
        return g_strdup("cannot load a BPF program");
    case REQUEST_THREAD:
        return g_strdup("cannot start a thread");
    default:
        return g_strdup_printf("cannot inspect pid %u", pid);
    }
}

static struct error *explain_other(const struct refusal *refusal)
{
    const char *reason = g_strerror(refusal->error_number);
    if (refusal->error_number == ENOMEM)
        return error_new(CODE_RESOURCE_LIMIT, "free some memory, or raise the cgroup's limit",
                         "%s: the kernel is out of memory", refusal->what);
    // Lockdown hides helpers, so that a program looks invalid.
    if (refusal->request == REQUEST_BPF)
        TRY(blocked_by_lockdown(refusal));
    if (refusal->request == REQUEST_BPF)
        return error_new(CODE_CAPTURE_FALLBACK,
                         "use --capture perf, or Linux 5.17 or later with BTF; HOTLINE_LOG=debug "
                         "shows the kernel's reasons",
                         "%s: this kernel %s (%s)", refusal->what,
                         access("/sys/kernel/btf/vmlinux", F_OK) == 0
                             ? "does not accept it"
                             : "shows no type information in /sys/kernel/btf",
                         reason);
    return error_new(CODE_EVENT_UNSUPPORTED, "see what works here with: hotline doctor",
                     "%s: the kernel answered: %s", refusal->what, reason);
}

struct error *refusal_explain(enum kernel_request request, int error_number, uint32_t pid)
{
    g_autofree char *what = describe(request, pid);
    g_autofree char *uid_map = host_read("/proc/self/uid_map");
    struct refusal refusal = {request, error_number, pid, what};
    refusal.nested = uid_map && !g_str_has_suffix(uid_map, " 4294967295");
    proc_read_status(getpid(), &refusal.self);

    if (error_number == EMFILE || error_number == ENFILE)
        return out_of_descriptors(&refusal);
    if (pid && request != REQUEST_BPF &&
        (error_number == ESRCH || (error_number == ENOENT && request == REQUEST_PROCESS)))
        return error_new(CODE_TARGET_NOT_FOUND, "look its pid up with: ps -e -o pid,comm",
                         "%s: there is no such process", what);
    if (request == REQUEST_THREAD)
        return error_new(CODE_RESOURCE_LIMIT,
                         "raise ulimit -u, or the cgroup's pids.max (--pids-limit, TasksMax=)",
                         "%s: the limit on processes, or memory, is used up", what);
    if (request == REQUEST_RING && error_number == EPERM)
        return out_of_locked_memory(&refusal);
    if (error_number == EACCES || error_number == EPERM || error_number == ENOSYS)
        TRY(explain_denial(&refusal));
    return explain_other(&refusal);
}
