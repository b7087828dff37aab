#include "server/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "result/file.h"

struct source *source_create(const char *id)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){.id = g_strdup(id),
                              .paths = g_ptr_array_new_with_free_func(g_free),
                              .fd = -1,
                              .identity = g_string_new(id),
                              .growth = g_string_new(NULL)};
    return source;
}

void source_free(struct source *source)
{
    if (!source)
        return;
    g_free(source->id);
    g_ptr_array_unref(source->paths);
    fd_clear(&source->fd);
    g_string_free(source->identity, TRUE);
    g_string_free(source->growth, TRUE);
    g_free(source);
}

struct error *source_add(struct source *source, const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno != ENOENT && errno != ELOOP && errno != ENXIO)
        return error_new(errno == EACCES ? CODE_NO_PERMISSION : CODE_IO,
                         "run the agent as the result's owner, or as root",
                         "cannot open the result '%s': %m", source->id);
    // The lock is asked about first: a file that nobody holds does not grow after that.
    bool live = fd >= 0 && result_is_being_recorded(fd);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new(CODE_NOT_FOUND, "GET /api/v1/results lists the results",
                         "there is no result '%s'", source->id);

    g_ptr_array_add(source->paths, g_strdup(path));
    fd_clear(&source->fd);
    source->fd = g_steal_fd(&fd);
    source->bytes += status.st_size;
    source->live |= live;
    g_string_append_printf(source->identity, "%s/%ju.%ju", source->growth->str,
                           (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    g_string_printf(source->growth, " %jd %jd.%ld %d", (intmax_t)status.st_size,
                    (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, live);
    return NULL;
}

struct error *source_check_id(const char *id)
{
    if (result_id_is_valid(id))
        return NULL;
    return error_new(CODE_BAD_INPUT, "use a plain file name, with no slash and no leading dot",
                     "'%s' cannot be a result's id", id);
}

struct error *source_find(const char *folder, const char *id, struct source **out)
{
    TRY(source_check_id(id));
    AUTO_SOURCE source = source_create(id);
    g_autofree char *path = result_path(folder, id);
    TRY(source_add(source, path));
    *out = g_steal_pointer(&source);
    return NULL;
}

char *source_version(const struct source *source)
{
    return g_strconcat(source->identity->str, source->growth->str, NULL);
}
