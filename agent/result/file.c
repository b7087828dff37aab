#include "result/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

// Far past any data, because some network file systems refuse reads of a locked range.
#define RECORDER_BYTE (INT64_C(1) << 62)
#define FOLLOWER_BYTE (RECORDER_BYTE + 1)

static struct flock byte_lock(short type, int64_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

// False only when another holds it: a file system without locks must not stop a recording.
static bool set_lock(int fd, short type, int64_t byte)
{
    struct flock lock = byte_lock(type, byte);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

static short lock_of_others(int fd, int64_t byte)
{
    struct flock lock = byte_lock(F_WRLCK, byte);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type : F_UNLCK;
}

bool result_is_being_recorded(int fd)
{
    return lock_of_others(fd, RECORDER_BYTE) == F_WRLCK;
}

void result_follow(int fd, bool following)
{
    set_lock(fd, following ? F_RDLCK : F_UNLCK, FOLLOWER_BYTE);
}

bool result_is_followed(int fd)
{
    return lock_of_others(fd, FOLLOWER_BYTE) != F_UNLCK;
}

char *result_id(const char *path)
{
    char *id = g_path_get_basename(path);
    if (g_str_has_suffix(id, RESULT_SUFFIX))
        id[strlen(id) - strlen(RESULT_SUFFIX)] = '\0';
    return id;
}

bool result_id_is_valid(const char *id)
{
    if (!*id || *id == '.' || strlen(id) + strlen(RESULT_SUFFIX) > NAME_MAX ||
        !g_utf8_validate(id, -1, NULL))
        return false;
    for (; *id; id = g_utf8_next_char(id))
        if (*id == '/' || g_unichar_iscntrl(g_utf8_get_char(id)))
            return false;
    return true;
}

char *result_path(const char *folder, const char *id)
{
    g_autofree char *name = g_strconcat(id, RESULT_SUFFIX, NULL);
    return g_build_filename(folder ? folder : "", name, NULL);
}

static void entry_free(void *data)
{
    struct result_entry *entry = data;
    g_free(entry->id);
    g_free(entry->path);
    g_free(entry);
}

static int newest_first(const void *a, const void *b)
{
    const struct result_entry *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->modified_unix_ns != right->modified_unix_ns)
        return left->modified_unix_ns > right->modified_unix_ns ? -1 : 1;
    return strcmp(right->id, left->id);
}

struct error *result_list(const char *folder, GPtrArray **entries)
{
    g_autoptr(DIR) listing = opendir(folder ? folder : ".");
    if (!listing)
        return error_new(errno == ENOENT ? CODE_NOT_FOUND : CODE_IO,
                         "name a folder that you can read", "cannot list %s: %m",
                         folder ? folder : "the current folder");
    *entries = g_ptr_array_new_with_free_func(entry_free);
    for (struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (*file->d_name == '.' || !g_str_has_suffix(file->d_name, RESULT_SUFFIX) ||
            fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct result_entry *entry = g_new(struct result_entry, 1);
        entry->id = result_id(file->d_name);
        entry->path = result_path(folder, entry->id);
        entry->bytes = status.st_size;
        entry->modified_unix_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
        g_ptr_array_add(*entries, entry);
    }
    g_ptr_array_sort(*entries, newest_first);
    return NULL;
}

static struct error *locate_newest(char **path)
{
    g_autoptr(GPtrArray) entries = NULL;
    TRY(result_list(NULL, &entries));
    if (!entries->len)
        return error_new(CODE_NOT_FOUND,
                         "name a result, or make one: hotline record -- ./your-program",
                         "there is no result in this folder");
    *path = g_strdup(((struct result_entry *)entries->pdata[0])->path);
    return NULL;
}

struct error *result_locate(const char *given, char **path)
{
    if (!given)
        return locate_newest(path);
    // The id wins, because `app` beside `app.hotline` is the program that was recorded.
    g_autofree char *by_id = result_path(NULL, given);
    bool is_id = !g_str_has_suffix(given, RESULT_SUFFIX) && access(by_id, F_OK) == 0;
    const char *found = is_id ? by_id : given;
    struct stat status;
    if (stat(found, &status) < 0)
        return error_new(errno == EACCES ? CODE_NO_PERMISSION : CODE_NOT_FOUND,
                         "'hotline list' shows the results in this folder",
                         "cannot find the result %s: %m", given);
    if (S_ISDIR(status.st_mode))
        return error_new(CODE_BAD_INPUT, "name one of the " RESULT_SUFFIX " files in it",
                         "%s is a folder, not a result", found);
    *path = g_strdup(found);
    return NULL;
}

static struct error *creation_error(const char *path)
{
    if (errno == EEXIST)
        return error_new(CODE_CONFLICT, "choose another name with -o, or remove that file",
                         "%s exists already, and a result never overwrites a file", path);
    return error_new(errno == ENOSPC || errno == EDQUOT ? CODE_DISK_FULL : CODE_IO,
                     "choose a place that you can write to with -o", "cannot create %s: %m", path);
}

static int create_locked(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        set_lock(fd, F_WRLCK, RECORDER_BYTE);
    return fd;
}

struct error *result_create(const char *path, int *fd)
{
    if (strcmp(path, "-") != 0) {
        *fd = create_locked(path);
        return *fd < 0 ? creation_error(path) : NULL;
    }
    if (isatty(STDOUT_FILENO))
        return error_new(CODE_USAGE, "redirect it: -o - > r" RESULT_SUFFIX,
                         "a result cannot be written to a terminal");
    *fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (*fd < 0)
        return creation_error("the result on standard output");
    set_lock(*fd, F_WRLCK, RECORDER_BYTE);
    return NULL;
}

// One above the highest in use, so that numbers keep the order of time after a deletion.
static struct error *next_number(const char *folder, uint64_t *next)
{
    g_autoptr(GPtrArray) entries = NULL;
    TRY(result_list(folder, &entries));
    *next = 0;
    for (unsigned i = 0; i < entries->len; i++) {
        const char *id = ((struct result_entry *)entries->pdata[i])->id;
        size_t digits = strspn(id + 1, "0123456789");
        if (*id == 'r' && digits >= 3 && digits <= 6 && g_ascii_isalpha(id[1 + digits]))
            *next = MAX(*next, g_ascii_strtoull(id + 1, NULL, 10) + 1);
    }
    return NULL;
}

struct error *result_create_numbered(const char *folder, const char *tag, char **path, int *fd)
{
    uint64_t number = 0;
    TRY(next_number(folder, &number));
    for (;; number++) {
        g_autofree char *id = g_strdup_printf("r%03" G_GUINT64_FORMAT "%s", number, tag);
        g_autofree char *candidate = result_path(folder, id);
        *fd = create_locked(candidate);
        if (*fd >= 0) {
            *path = g_steal_pointer(&candidate);
            return NULL;
        }
        if (errno != EEXIST)
            return creation_error(candidate);
    }
}

struct error *result_open_to_append(const char *path, int *fd)
{
    AUTO_FD int opened = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
    if (opened < 0)
        return error_new(CODE_IO, "work on a copy that you can write to", "cannot add to %s: %m",
                         path);
    if (!set_lock(opened, F_WRLCK, RECORDER_BYTE))
        return error_new(CODE_CONFLICT, "wait for it to finish, or run: hotline ctl stop",
                         "%s is still being written", path);
    *fd = g_steal_fd(&opened);
    return NULL;
}
