#include "record/calls/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "binary/elf_headers.h"
#include "runtimes/launch.h"

#define MOST_WORDS 64
#define MOST_FILES 256
// Of one file's dynamic section.
#define MOST_ENTRIES 512
#define MOST_FOLDERS 128
#define MOST_ORIGINS 4
#define LONGEST_TEXT 16384
// No process maps anything here, and the exec forgets it.
#define UNUSED_ADDRESS 0x1000

#ifdef __aarch64__
#define SYSTEM_FOLDERS "/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/lib"
#else
#define SYSTEM_FOLDERS "/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/lib"
#endif

static struct binary *open_binary(struct recording *recording, const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    struct elf_summary summary;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !elf_headers_summarise(fd, &summary))
        return NULL;
    g_array_unref(summary.segments);
    struct mmap_record record = {.start = UNUSED_ADDRESS,
                                 .size = UNUSED_ADDRESS,
                                 .path = path,
                                 .build_id = summary.build_id};
    if (!record.build_id.size) {
        record.device_major = major(status.st_dev);
        record.device_minor = minor(status.st_dev);
        record.inode = status.st_ino;
    }
    const struct mapping *mapping =
        processes_mmap(pipeline_processes(recording->pipeline), recording->launch.pid, &record);
    bool is_readable = mapping && mapping->binary && mapping->binary->state == BINARY_READABLE;
    return is_readable ? binary_hold(mapping->binary) : NULL;
}

static void add_path(GPtrArray *paths, const char *path)
{
    if (paths->len < MOST_FILES &&
        !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_ptr_array_add(paths, g_strdup(path));
}

// Only a regular file will do: the name is the program's to choose, and merely opening a device
// may act on it.
static bool add_if_file(GPtrArray *paths, const char *path, const char *origin)
{
    if (strlen(path) >= PATH_MAX)
        return false;
    g_autoptr(GString) expanded = g_string_new(path);
    g_string_replace(expanded, "${ORIGIN}", origin, MOST_ORIGINS);
    g_string_replace(expanded, "$ORIGIN", origin, MOST_ORIGINS);
    g_autofree char *real = realpath(expanded->str, NULL);
    if (!real || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return false;
    add_path(paths, real);
    return true;
}

static void add_library(GPtrArray *paths, const char *name, char **folders, const char *origin)
{
    if (strchr(name, '/')) {
        add_if_file(paths, name, origin);
        return;
    }
    for (; *folders; folders++) {
        g_autofree char *path = g_strconcat(*folders, "/", name, NULL);
        if (**folders && add_if_file(paths, path, origin))
            return;
    }
}

void calls_add_libraries(int fd, const char *path, const char *library_path, GPtrArray *paths)
{
    g_autoptr(Elf) elf = elf_headers_open(fd);
    GElf_Shdr header;
    Elf_Scn *section = elf ? elf_headers_section(elf, ".dynamic", &header) : NULL;
    Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    // The loader tries an RPATH before LD_LIBRARY_PATH, and a RUNPATH after it and instead.
    const char *rpath = NULL, *runpath = NULL;
    GElf_Dyn entry;
    for (int i = 0; i < MOST_ENTRIES && gelf_getdyn(entries, i, &entry); i++) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH)
            continue;
        char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
        if (!text || strnlen(text, LONGEST_TEXT) == LONGEST_TEXT)
            continue;
        if (entry.d_tag == DT_NEEDED)
            g_ptr_array_add(needed, text);
        else
            *(entry.d_tag == DT_RPATH ? &rpath : &runpath) = text;
    }
    g_autofree char *origin = g_path_get_dirname(path);
    g_autofree char *list = g_strjoin(":", rpath && !runpath ? rpath : "", library_path ?: "",
                                      runpath ?: "", SYSTEM_FOLDERS, NULL);
    g_auto(GStrv) folders = g_strsplit(list, ":", MOST_FOLDERS);
    for (unsigned i = 0; i < needed->len; i++)
        add_library(paths, needed->pdata[i], folders, origin);
}

GPtrArray *calls_programs_of_launch(const struct launch_settings *settings)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < settings->words->len && words->len < MOST_WORDS; i++) {
        g_ptr_array_add(words, g_strdup(settings->words->pdata[i]));
        g_auto(GStrv) parts =
            g_strsplit_set(settings->words->pdata[i], " \t\n;&|()'\"", MOST_WORDS);
        for (char **part = parts; *part; part++)
            g_ptr_array_add(words, g_strdup(*part));
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (; words->len > 0; g_ptr_array_remove_index(words, 0)) {
        g_autofree char *path = runtime_launch_executable(words, settings->env, settings->cwd);
        if (path)
            add_path(paths, path);
    }
    return paths;
}

GPtrArray *calls_files_of_launch(struct recording *recording, const GPtrArray *programs,
                                 const char *library_path)
{
    GPtrArray *binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_release);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < programs->len; i++)
        g_ptr_array_add(paths, g_strdup(programs->pdata[i]));
    for (unsigned i = 0; i < paths->len; i++) {
        struct binary *binary = open_binary(recording, paths->pdata[i]);
        if (!binary)
            continue;
        g_ptr_array_add(binaries, binary);
        calls_add_libraries(binary_fd(binary), binary->path, library_path, paths);
    }
    return binaries;
}
