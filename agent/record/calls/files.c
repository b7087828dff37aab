#include "record/calls/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "binary/elf_headers.h"
#include "runtimes/launch.h"

#define MOST_WORDS 64
#define MOST_FILES 256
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

static void add_library(const char *name, const char *folders, const char *origin, GPtrArray *paths)
{
    g_auto(GStrv) list = g_strsplit(strchr(name, '/') ? "." : folders, ":", -1);
    for (char **folder = list; *folder; folder++) {
        g_autoptr(GString) path = g_string_new(*name == '/' ? "" : *folder);
        g_string_replace(path, "${ORIGIN}", origin, 0);
        g_string_replace(path, "$ORIGIN", origin, 0);
        g_autofree char *real =
            **folder ? realpath(g_string_append(g_string_append_c(path, '/'), name)->str, NULL)
                     : NULL;
        if (real && !g_ptr_array_find_with_equal_func(paths, real, g_str_equal, NULL))
            g_ptr_array_add(paths, g_strdup(real));
        if (real)
            return;
    }
}

static void add_needs(const struct binary *binary, const char *library_path, GPtrArray *paths)
{
    g_autoptr(Elf) elf = elf_headers_open(binary_fd(binary));
    GElf_Shdr header;
    Elf_Scn *section = elf ? elf_headers_section(elf, ".dynamic", &header) : NULL;
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    const char *own_folders = NULL;
    GElf_Dyn entry;
    for (int i = 0; section && gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
        bool is_text =
            entry.d_tag == DT_NEEDED || entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH;
        char *text = is_text ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (text && entry.d_tag == DT_NEEDED)
            g_ptr_array_add(needed, text);
        else if (text)
            own_folders = text;
    }
    g_autofree char *origin = g_path_get_dirname(binary->path);
    g_autofree char *folders =
        g_strjoin(":", library_path ?: "", own_folders ?: "", SYSTEM_FOLDERS, NULL);
    for (unsigned i = 0; i < needed->len && paths->len < MOST_FILES; i++)
        add_library(needed->pdata[i], folders, origin, paths);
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
        if (path && !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
            g_ptr_array_add(paths, g_steal_pointer(&path));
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
        add_needs(binary, library_path, paths);
    }
    return binaries;
}
