#include "server/launcher.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#define USER_FOR_ROOT "nobody"

// A command that runs as another user gets none of the agent's own secrets.
static GStrv plain_environment(void)
{
    static const char *const kept[] = {"PATH", "LANG", "LC_ALL", "TZ", "DEBUGINFOD_URLS", NULL};
    GStrv environment = g_new0(char *, 1);
    for (const char *const *name = kept; *name; name++)
        if (g_getenv(*name))
            environment = g_environ_setenv(environment, *name, g_getenv(*name), TRUE);
    return environment;
}

// These ids belong to the calling thread alone, and count only for files.
static bool can_enter(const struct passwd *user, const char *folder)
{
    gid_t own_gid = setfsgid(user->pw_gid);
    uid_t own_uid = setfsuid(user->pw_uid);
    bool allowed = faccessat(AT_FDCWD, folder, X_OK, AT_EACCESS) == 0;
    setfsuid(own_uid);
    setfsgid(own_gid);
    return allowed;
}

static const struct passwd *find_user(const char *name_or_uid)
{
    const struct passwd *user = getpwnam(name_or_uid);
    guint64 uid = 0;
    if (!user && g_ascii_string_to_unsigned(name_or_uid, 10, 0, UINT32_MAX, &uid, NULL))
        return getpwuid(uid);
    return user;
}

struct error *launcher_init(struct launcher *launcher, const struct serve_options *options)
{
    *launcher = (struct launcher){.folder = g_get_current_dir()};
    const char *name = options->launch_user;
    if (!name && options->allow_launch && geteuid() == 0)
        name = USER_FOR_ROOT;
    if (!name)
        return NULL;
    const struct passwd *user = find_user(name);
    if (!user)
        return error_new(CODE_USAGE, "name a user of this machine with --launch-user",
                         "there is no user '%s' to launch commands as", name);
    if (user->pw_uid == geteuid())
        return NULL;
    if (geteuid() != 0)
        return error_new(CODE_NO_PERMISSION, "run the agent as root, or leave out --launch-user",
                         "only root can launch commands as '%s'", name);
    launcher->user = g_strdup(user->pw_name);
    launcher->environment = plain_environment();
    if (!can_enter(user, launcher->folder)) {
        g_free(launcher->folder);
        launcher->folder = g_strdup("/");
    }
    return NULL;
}

void launcher_clear(struct launcher *launcher)
{
    g_free(launcher->user);
    g_free(launcher->folder);
    g_strfreev(launcher->environment);
}

void launcher_add_command(const struct launcher *launcher, char **command, GPtrArray *words)
{
    g_ptr_array_add(words, g_strconcat("--cwd=", launcher->folder, NULL));
    if (launcher->user)
        g_ptr_array_add(words, g_strconcat("--user=", launcher->user, NULL));
    g_ptr_array_add(words, g_strdup("--"));
    for (; *command; command++)
        g_ptr_array_add(words, g_strdup(*command));
}
