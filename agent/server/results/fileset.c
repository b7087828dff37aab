#include "server/results/fileset.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "result/file.h"

struct fileset *fileset_create(const char *id)
{
    struct fileset *files = g_new(struct fileset, 1);
    *files = (struct fileset){.id = g_strdup(id),
                              .paths = g_ptr_array_new_with_free_func(g_free),
                              .fd = -1,
                              .identity = g_string_new(id),
                              .growth = g_string_new(NULL)};
    return files;
}

void fileset_free(struct fileset *files)
{
    if (!files)
        return;
    g_free(files->id);
    g_ptr_array_unref(files->paths);
    fd_clear(&files->fd);
    g_string_free(files->identity, TRUE);
    g_string_free(files->growth, TRUE);
    g_free(files);
}

struct error *fileset_add(struct fileset *files, const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno != ENOENT && errno != ELOOP && errno != ENXIO)
        return error_new(errno == EACCES ? CODE_NO_PERMISSION : CODE_IO,
                         "run the agent as the result's owner, or as root",
                         "cannot open the result '%s': %m", files->id);
    // The lock is asked about first: a file that nobody holds does not grow after that.
    bool live = fd >= 0 && result_is_being_recorded(fd);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new(CODE_NOT_FOUND, "GET /api/v1/results lists the results",
                         "there is no result '%s'", files->id);

    g_ptr_array_add(files->paths, g_strdup(path));
    fd_clear(&files->fd);
    files->fd = g_steal_fd(&fd);
    files->bytes += status.st_size;
    files->live |= live;
    g_string_append_printf(files->identity, "%s/%ju.%ju", files->growth->str,
                           (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    g_string_printf(files->growth, " %jd %jd.%ld %d", (intmax_t)status.st_size,
                    (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, live);
    return NULL;
}

struct fileset *fileset_peek(const char *path)
{
    struct fileset *files = fileset_create(path);
    error_free(fileset_add(files, path));
    return files;
}

struct error *fileset_check_id(const char *id)
{
    if (result_id_is_valid(id))
        return NULL;
    return error_new(CODE_BAD_INPUT, "use a plain file name, with no slash and no leading dot",
                     "'%s' cannot be a result's id", id);
}

struct error *fileset_find(const char *folder, const char *id, struct fileset **out)
{
    TRY(fileset_check_id(id));
    AUTO_FILESET files = fileset_create(id);
    g_autofree char *path = result_path(folder, id);
    TRY(fileset_add(files, path));
    *out = g_steal_pointer(&files);
    return NULL;
}

char *fileset_version(const struct fileset *files)
{
    return g_strconcat(files->identity->str, files->growth->str, NULL);
}
