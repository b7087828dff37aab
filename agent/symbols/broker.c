#include "symbols/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "binary/claim.h"

#define MOST_SYMBOL_FILES 1000000

struct broker {
    struct identity *self;
    GStrv symbol_folders, source_folders;
    GPtrArray *symbol_files; // listed on first use
};

static GStrv words_of(const GPtrArray *list)
{
    GStrv words = g_new0(char *, (list ? list->len : 0) + 1);
    for (unsigned i = 0; list && i < list->len; i++)
        words[i] = g_strdup(list->pdata[i]);
    return words;
}

struct broker *broker_create(const GPtrArray *symbol_folders, const GPtrArray *source_folders)
{
    struct broker *broker = g_new(struct broker, 1);
    *broker =
        (struct broker){identity_of_self(), words_of(symbol_folders), words_of(source_folders)};
    return broker;
}

void broker_destroy(struct broker *broker)
{
    identity_unref(broker->self);
    g_strfreev(broker->symbol_folders);
    g_strfreev(broker->source_folders);
    g_clear_pointer(&broker->symbol_files, g_ptr_array_unref);
    g_free(broker);
}

static int refuse(int reason)
{
    errno = reason;
    return -1;
}

static int open_ours(const char *path)
{
    return reopen_regular_file(open(path, O_PATH | O_CLOEXEC));
}

// The kernel's own files pass for regular ones, but can block or show a process's secrets.
static int open_as(const struct identity *identity, const char *path)
{
    AUTO_FD int fd = identity_open(identity, path);
    struct statfs system;
    if (fd < 0 || fstatfs(fd, &system) != 0)
        return -1;
    if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
        system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC)
        return refuse(EINVAL);
    return g_steal_fd(&fd);
}

static struct identity rights_for(const struct broker *broker, const struct module_files *files,
                                  const struct file_request *request)
{
    struct identity rights = *(files->identity ?: broker->self);
    if (rights.uid == 0 && request->author_uid != 0) {
        rights.uid = request->author_uid;
        rights.gid = request->author_gid;
        rights.group_count = 0;
    }
    return rights;
}

static bool may_hold_symbols(const char *name)
{
    static const char *const other_kinds[] = {".o",     ".a",    ".d",  ".c",   ".h",   ".cc",
                                              ".cpp",   ".rs",   ".go", ".py",  ".hpp", ".js",
                                              ".rmeta", ".rlib", ".md", ".txt", NULL};
    return !g_strv_contains(other_kinds, strrchr(name, '.') ?: "");
}

static GPtrArray *list_files(GStrv folders)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    FTS *walk =
        *folders ? fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL) : NULL;
    for (FTSENT *entry = NULL; walk && files->len < MOST_SYMBOL_FILES && (entry = fts_read(walk));)
        if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
            may_hold_symbols(entry->fts_name))
            g_ptr_array_add(files, g_strdup(entry->fts_path));
    if (walk)
        fts_close(walk);
    return files;
}

static int open_symbol_file(struct broker *broker, const struct file_request *request, char **found)
{
    if (g_once_init_enter(&broker->symbol_files))
        g_once_init_leave(&broker->symbol_files, list_files(broker->symbol_folders));
    // Every file ends in an empty path, so none need be looked at to count them.
    uint32_t first = *request->path ? 0 : request->number, to_skip = request->number - first;
    for (unsigned i = first; i < broker->symbol_files->len; i++) {
        const char *path = broker->symbol_files->pdata[i];
        if (g_str_has_suffix(path, request->path) && !to_skip--)
            return open_ours(*found = g_strdup(path));
    }
    return refuse(ERANGE);
}

static int open_below(const struct broker *broker, const char *folder, const char *path,
                      char **found)
{
    AUTO_FD int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct identity confined = *broker->self;
    confined.root_fd = folder_fd;
    g_free(*found);
    *found = g_build_filename(folder, path, NULL);
    return open_as(&confined, path);
}

static int open_mapped_source(const struct broker *broker, const char *mapping, const char *path,
                              char **found)
{
    g_auto(GStrv) sides = g_strsplit(mapping, "=", 2);
    g_autofree char *from = g_canonicalize_filename(sides[0], "/");
    size_t length = strcmp(from, "/") == 0 ? 0 : strlen(from);
    if (strncmp(path, from, length) != 0 || path[length] != '/')
        return refuse(ENOENT);
    return open_below(broker, sides[1], path + length, found);
}

// The file whose path has the longest ending in common with the source's.
static int open_offered_source(const struct broker *broker, const struct file_request *request,
                               char **found)
{
    g_autofree char *path = g_canonicalize_filename(request->path, "/");
    int fd = refuse(ENOENT);
    for (char **folder = broker->source_folders; *folder && fd < 0; folder++)
        if (strchr(*folder, '='))
            fd = open_mapped_source(broker, *folder, path, found);
    uint32_t parts = 0;
    for (const char *at = path; *at; at++)
        parts += *at == '/';
    for (const char *tail = path; tail && fd < 0 && (tail == path || parts >= request->number);
         tail = strchr(tail + 1, '/'), parts--)
        for (char **folder = broker->source_folders; *folder && fd < 0; folder++)
            if (!strchr(*folder, '=') || g_file_test(*folder, G_FILE_TEST_IS_DIR))
                fd = open_below(broker, *folder, tail, found);
    return fd;
}

int broker_open(struct broker *broker, const struct module_files *files,
                const struct file_request *request, char **found_path)
{
    struct identity rights = rights_for(broker, files, request);
    switch (request->place) {
    case PLACE_BINARY:
        return files->binary_fd < 0 ? refuse(ENOENT) : fcntl(files->binary_fd, F_DUPFD_CLOEXEC, 0);
    case PLACE_DOWNLOAD:
        *found_path = g_strdup(*request->path ? files->source_download : files->debug_download);
        return *found_path ? open_ours(*found_path) : refuse(ENOENT);
    case PLACE_TARGET:
        if (files->offered_only)
            return refuse(ENOENT);
        return open_as(&rights, *found_path = g_strdup(request->path));
    case PLACE_SYSTEM_DEBUG:
        *found_path = g_canonicalize_filename(request->path, "/");
        rights.root_fd = broker->self->root_fd;
        return g_str_has_prefix(*found_path, SYSTEM_DEBUG_FOLDER "/")
                   ? open_as(&rights, *found_path)
                   : refuse(ENOENT);
    case PLACE_SYMBOL_FOLDERS:
        return open_symbol_file(broker, request, found_path);
    case PLACE_SOURCE_FOLDERS:
        return open_offered_source(broker, request, found_path);
    }
    return refuse(EINVAL);
}
