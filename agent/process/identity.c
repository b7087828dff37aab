#include "process/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "binary/claim.h"

// Interned, so that all the processes of a container share one descriptor of its root.
struct interned {
    struct identity identity;
    char *key;
    unsigned references;
};

static GMutex lock;
static GHashTable *interned_by_key;

static char *root_key(int root_fd)
{
    struct statx root = {0};
    statx(root_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &root);
    return g_strdup_printf("%llu %u:%u %llu", root.stx_mnt_id, root.stx_dev_major,
                           root.stx_dev_minor, root.stx_ino);
}

static bool is_our_root(const char *key)
{
    AUTO_FD int our_fd = open("/", O_PATH | O_CLOEXEC);
    g_autofree char *our_key = root_key(our_fd);
    return strcmp(key, our_key) == 0;
}

// Takes over `root_fd`.
static struct identity *intern(uid_t uid, gid_t gid, const GArray *groups, int root_fd)
{
    AUTO_FD int fd = root_fd;
    g_autofree char *root = root_key(fd);
    g_autoptr(GString) key = g_string_new(root);
    g_string_append_printf(key, " %u %u", uid, gid);
    for (unsigned i = 0; i < groups->len; i++)
        g_string_append_printf(key, " %u", g_array_index(groups, gid_t, i));

    g_mutex_lock(&lock);
    if (!interned_by_key)
        interned_by_key = g_hash_table_new(g_str_hash, g_str_equal);
    struct interned *interned = g_hash_table_lookup(interned_by_key, key->str);
    if (!interned) {
        interned = g_new0(struct interned, 1);
        interned->key = g_strdup(key->str);
        interned->identity = (struct identity){
            .uid = uid,
            .gid = gid,
            .groups = g_memdup2(groups->data, groups->len * sizeof(gid_t)),
            .group_count = groups->len,
            .has_own_root = fd >= 0 && !is_our_root(root),
        };
        interned->identity.root_fd = g_steal_fd(&fd);
        g_hash_table_insert(interned_by_key, interned->key, interned);
    }
    interned->references++;
    g_mutex_unlock(&lock);
    return &interned->identity;
}

// The numbers on one line of /proc/PID/status.
static GArray *status_numbers(const char *status, const char *label)
{
    GArray *numbers = g_array_new(false, false, sizeof(uint32_t));
    const char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : ""; g_ascii_isdigit(*(at += strspn(at, " \t")));) {
        char *end = NULL;
        uint32_t number = strtoul(at, &end, 10);
        g_array_append_val(numbers, number);
        at = end;
    }
    return numbers;
}

static uint32_t last_of(const GArray *numbers)
{
    return g_array_index(numbers, uint32_t, numbers->len - 1);
}

struct identity *identity_read(pid_t tid, pid_t *inner_pid)
{
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", tid);
    AUTO_FD int root_fd = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0 && errno != EACCES)
        return NULL;
    g_autofree char *status_path = g_strdup_printf("/proc/%d/status", tid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(status_path, &status, NULL, NULL))
        return NULL;
    // The last of each kind of id is the one that counts for files.
    g_autoptr(GArray) uids = status_numbers(status, "\nUid:");
    g_autoptr(GArray) gids = status_numbers(status, "\nGid:");
    g_autoptr(GArray) groups = status_numbers(status, "\nGroups:");
    g_autoptr(GArray) pids = status_numbers(status, "\nNStgid:");
    if (!uids->len || !gids->len)
        return NULL;
    if (inner_pid && pids->len)
        *inner_pid = (pid_t)last_of(pids);
    return intern(last_of(uids), last_of(gids), groups, g_steal_fd(&root_fd));
}

static GArray *our_groups(void)
{
    GArray *groups = g_array_new(false, true, sizeof(gid_t));
    int count = getgroups(0, NULL);
    g_array_set_size(groups, MAX(count, 0));
    count = getgroups((int)groups->len, (gid_t *)groups->data);
    return g_array_set_size(groups, MAX(count, 0));
}

struct identity *identity_of_self(void)
{
    g_autoptr(GArray) groups = our_groups();
    return intern(geteuid(), getegid(), groups, open("/", O_PATH | O_CLOEXEC));
}

struct identity *identity_as_user(const struct identity *identity, uid_t uid)
{
    enum { NO_GROUP = 65534 };
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(gid_t));
    return intern(uid, NO_GROUP, groups, fcntl(identity->root_fd, F_DUPFD_CLOEXEC, 0));
}

struct identity *identity_ref(struct identity *identity)
{
    g_mutex_lock(&lock);
    ((struct interned *)identity)->references++;
    g_mutex_unlock(&lock);
    return identity;
}

void identity_unref(struct identity *identity)
{
    struct interned *interned = (struct interned *)identity;
    g_mutex_lock(&lock);
    if (interned && !--interned->references) {
        g_hash_table_remove(interned_by_key, interned->key);
        fd_clear(&identity->root_fd);
        g_free((gid_t *)identity->groups);
        g_free(interned->key);
        g_free(interned);
    }
    g_mutex_unlock(&lock);
}

// Before Linux 5.6 the only way to stay below a root is to follow no link at all.
static int find_without_links(int root_fd, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    for (char **part = parts; *part && fd >= 0; part++) {
        AUTO_FD int folder = fd;
        errno = EXDEV;
        fd = strcmp(*part, "..") == 0
                 ? -1
                 : openat(folder, **part ? *part : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

int identity_find(const struct identity *identity, const char *path)
{
    if (identity->root_fd < 0) {
        errno = EACCES;
        return -1;
    }
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, identity->root_fd, path, &how, sizeof how);
    // EAGAIN means that a rename elsewhere left the kernel unsure about "..".
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        return find_without_links(identity->root_fd, path);
    return fd;
}

// For this thread alone, which is why it avoids the C library's setgroups().
static bool take_file_rights(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count)
{
    if (syscall(SYS_setgroups, group_count, groups) != 0)
        return false;
    setfsgid(gid);
    setfsuid(uid);
    return (uid_t)setfsuid(-1) == uid && (gid_t)setfsgid(-1) == gid;
}

static bool mode_allows(const struct stat *file, uid_t uid, mode_t owner_bit, mode_t other_bit)
{
    return file->st_mode & (file->st_uid == uid ? owner_bit : other_bit);
}

static char *real_path_of(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, NULL);
}

// By the modes of the file and of each folder above it, wherever links have led.
static bool is_open_to(int fd, const struct identity *identity)
{
    g_autofree char *root = real_path_of(identity->root_fd), *path = real_path_of(fd);
    if (!root || !path || !g_str_has_prefix(path, root))
        return false;
    g_auto(GStrv) parts = g_strsplit(path + strlen(root), "/", -1);
    AUTO_FD int at = fcntl(identity->root_fd, F_DUPFD_CLOEXEC, 0);
    struct stat reached, file;
    for (char **part = parts; *part; part++) {
        AUTO_FD int folder = g_steal_fd(&at);
        if (fstat(folder, &reached) != 0 || !mode_allows(&reached, identity->uid, S_IXUSR, S_IXOTH))
            return false;
        at = openat(folder, **part ? *part : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return fstat(at, &reached) == 0 && fstat(fd, &file) == 0 && reached.st_dev == file.st_dev &&
           reached.st_ino == file.st_ino && mode_allows(&file, identity->uid, S_IRUSR, S_IROTH);
}

// Runs an action with the user's rights to files. False if it had to make do with ours.
static bool act_as(const struct identity *identity,
                   int (*action)(const struct identity *, const char *), const char *path,
                   int *outcome)
{
    if (identity->uid == geteuid()) {
        *outcome = action(identity, path);
        return true;
    }
    // A change of credentials clears the parent-death signal.
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    g_autoptr(GArray) groups = our_groups();
    bool is_that_user =
        take_file_rights(identity->uid, identity->gid, identity->groups, identity->group_count);
    *outcome = action(identity, path);
    int failure = errno;
    take_file_rights(geteuid(), getegid(), (const gid_t *)groups->data, groups->len);
    prctl(PR_SET_PDEATHSIG, death_signal);
    errno = failure;
    return is_that_user;
}

static int open_file(const struct identity *identity, const char *path)
{
    return reopen_regular_file(identity_find(identity, path));
}

int identity_open(const struct identity *identity, const char *path)
{
    int fd = -1;
    // Without the capability to become the user, modes are all there is to go by.
    if (!act_as(identity, open_file, path, &fd) && fd >= 0 && !is_open_to(fd, identity)) {
        fd_clear(&fd);
        errno = EACCES;
    }
    return fd;
}

static int remove_file(const struct identity *identity, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    AUTO_FD int folder_fd = identity_find(identity, folder);
    struct stat file;
    bool is_its_own =
        fstatat(folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && file.st_uid == identity->uid;
    return is_its_own ? unlinkat(folder_fd, name, 0) : -1;
}

void identity_remove(const struct identity *identity, const char *path)
{
    int outcome = 0;
    act_as(identity, remove_file, path, &outcome);
}
