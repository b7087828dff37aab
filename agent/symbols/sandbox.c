#include "symbols/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/log.h"

#define NOBODY 65534

#if defined(__x86_64__)
#define OWN_AUDIT_ARCH AUDIT_ARCH_X86_64
#define CALL_RESULT(machine) ((machine)->gregs[REG_RAX])
#define CALL_SECOND_ARGUMENT(machine) ((machine)->gregs[REG_RSI])
#elif defined(__aarch64__)
#define OWN_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define CALL_RESULT(machine) ((machine)->regs[0])
#define CALL_SECOND_ARGUMENT(machine) ((machine)->regs[1])
#endif

static int (*route)(void *context, const char *path);
static void *route_context;

void sandbox_route_opens(int (*open_file)(void *context, const char *path), void *context)
{
    route = open_file;
    route_context = context;
}

// The signal is raised by the call itself, so the handler may do whatever the caller could.
static void on_open(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    int fd = route ? route(route_context, (const char *)CALL_SECOND_ARGUMENT(machine)) : -1;
    CALL_RESULT(machine) = fd < 0 ? -ENOENT : fd;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON_CALL(name, action) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) ON_CALL(name, SECCOMP_RET_ALLOW)

static void filter_calls(void)
{
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_AUDIT_ARCH, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ON_CALL(openat, SECCOMP_RET_TRAP),
        ON_CALL(readlinkat, SECCOMP_RET_ERRNO | EINVAL),
#ifdef SYS_readlink
        ON_CALL(readlink, SECCOMP_RET_ERRNO | EINVAL),
#endif
        ALLOW(memfd_create),
        ALLOW(read),
        ALLOW(pread64),
        ALLOW(write),
        ALLOW(close),
        ALLOW(fstat),
        ALLOW(newfstatat),
        ALLOW(recvmsg),
        ALLOW(recvfrom),
        ALLOW(sendmsg),
        ALLOW(sendto),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(madvise),
        ALLOW(sysinfo),
        ALLOW(futex),
        ALLOW(clock_gettime),
        ALLOW(rt_sigreturn),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {G_N_ELEMENTS(rules), rules};
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_open, .sa_flags = SA_SIGINFO}, NULL);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        log_info("the symbolizer runs without a system call filter: %s", g_strerror(errno));
}

static void give_up_privileges(void)
{
    // Some containers have no other user. There it is root in name only, with no capabilities.
    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0))
        log_info("the symbolizer cannot change its user: %s", g_strerror(errno));
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) != 0)
        abort();
}

void sandbox_enter(void)
{
    // If a binary makes it use up memory, it is the one to go, and not the target.
    AUTO_FD int score_fd = open("/proc/self/oom_score_adj", O_WRONLY);
    dprintf(score_fd, "1000");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    give_up_privileges();
    prctl(PR_SET_DUMPABLE, 0);
    // A change of user clears this, so it comes last.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    filter_calls();
}
