#include "record/launch.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "record/exec_failure.h"

#define STATUS_NOT_RELEASED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static struct error *find_user(const char *name, const struct passwd **user)
{
    guint64 uid = 0;
    bool is_number = g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32, &uid, NULL);
    *user = is_number ? getpwuid((uid_t)uid) : getpwnam(name);
    if (!*user)
        return error_new(CODE_USAGE, "'getent passwd' lists the users", "there is no user '%s'",
                         name);
    if (geteuid() != 0 && geteuid() != (*user)->pw_uid)
        return error_new(CODE_NO_PERMISSION, "run hotline with sudo, or leave out --user",
                         "only root can launch a command as %s", name);
    return NULL;
}

static struct error *become(const struct passwd *user)
{
    if (geteuid() == 0 && (initgroups(user->pw_name, user->pw_gid) < 0 ||
                           setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0))
        return error_new(CODE_TARGET_EXEC_FAILED,
                         "grant CAP_SETUID and CAP_SETGID, or leave out --user",
                         "cannot become %s: %m", user->pw_name);
    g_setenv("HOME", user->pw_dir, TRUE);
    g_setenv("USER", user->pw_name, TRUE);
    g_setenv("LOGNAME", user->pw_name, TRUE);
    return NULL;
}

// Returns only on failure.
static struct error *run(const struct launch_settings *settings, const struct passwd *user,
                         int *status)
{
    if (user)
        TRY(become(user));
    if (settings->cwd && chdir(settings->cwd) < 0)
        return error_new(CODE_TARGET_EXEC_FAILED,
                         "give --cwd a folder that the command's user can enter",
                         "cannot run the command in %s: %m", settings->cwd);
    for (unsigned i = 0; i < settings->env->len; i++)
        putenv(settings->env->pdata[i]);

    g_ptr_array_add(settings->words, NULL);
    char **words = (char **)settings->words->pdata;
    TRY(exec_refuse_foreign(words[0]));
    execvp(words[0], words);
    int cause = errno;
    if (cause == ENOENT || cause == ENOTDIR)
        *status = STATUS_NOT_FOUND;
    return exec_failure_explain(words[0], cause);
}

static G_GNUC_NORETURN void wait_at_gate(const struct launch_settings *settings,
                                         const struct passwd *user, int gate_fd)
{
    sigprocmask(SIG_SETMASK, &settings->signal_mask, NULL);
    char go = 0;
    if (read(gate_fd, &go, 1) != 1)
        _exit(STATUS_NOT_RELEASED);
    int status = STATUS_CANNOT_RUN;
    json_dumpfd(error_to_json(run(settings, user, &status)), gate_fd, 0);
    _exit(status);
}

struct error *launch_prepare(const struct launch_settings *settings, struct launch *launch)
{
    const struct passwd *user = NULL;
    if (settings->user)
        TRY(find_user(settings->user, &user));
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    if (pid < 0)
        return error_new(CODE_RESOURCE_LIMIT, "check 'ulimit -u', 'ulimit -n' and free memory",
                         "cannot start a process: %m");
    if (pid == 0) {
        fd_clear(&ours);
        wait_at_gate(settings, user, theirs);
    }
    // If we were started with it ignored, the command's status would be thrown away.
    signal(SIGCHLD, SIG_DFL);
    *launch = (struct launch){.pid = pid, .gate_fd = g_steal_fd(&ours)};
    return NULL;
}

struct error *launch_release(struct launch *launch)
{
    AUTO_FD int gate_fd = g_steal_fd(&launch->gate_fd);
    send(gate_fd, "", 1, MSG_NOSIGNAL);
    // A successful exec closes the other end with nothing said.
    g_autoptr(json_t) reply = json_loadfd(gate_fd, 0, NULL);
    return error_from_json(reply);
}

bool launch_has_ended(struct launch *launch)
{
    if (!launch->has_ended &&
        waitid(P_PID, (id_t)launch->pid, &launch->end, WEXITED | WNOHANG | WNOWAIT) == 0)
        launch->has_ended = launch->end.si_pid != 0;
    return launch->has_ended;
}

int launch_wait(struct launch *launch)
{
    fd_clear(&launch->gate_fd);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0));
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
