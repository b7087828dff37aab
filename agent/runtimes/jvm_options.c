#include "base/cleanup.h"
#include "host/files.h"
#include "runtimes/jvm.h"

enum { MAX_SETTINGS_BYTES = 4 << 20, MAX_OPTION_FILES = 16 };

static const char *option_file_in(const char *word)
{
    if (g_str_has_prefix(word, "-XX:Flags=") || g_str_has_prefix(word, "-XX:VMOptionsFile="))
        return strchr(word, '=') + 1;
    return word[0] == '@' ? word + 1 : NULL;
}

static bool file_holds(pid_t pid, const struct identity *identity, const char *file,
                       const char *option)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *cwd = g_file_read_link(link, NULL);
    g_autofree char *path = g_build_filename(file[0] == '/' || !cwd ? "/" : cwd, file, NULL);
    AUTO_FD int fd = identity_open(identity, path);
    g_autofree char *bytes = g_malloc(MAX_SETTINGS_BYTES);
    ssize_t size = read(fd, bytes, MAX_SETTINGS_BYTES);
    return size > 0 && memmem(bytes, size, option, strlen(option));
}

static bool source_holds(pid_t pid, const struct identity *identity, const char *source,
                         const char *option)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, source);
    size_t size = 0, files = 0;
    g_autofree char *words = host_read_start(path, MAX_SETTINGS_BYTES, &size);
    for (const char *word = words; words && word < words + size; word += strlen(word) + 1) {
        const char *file = option_file_in(word);
        if (strstr(word, option) ||
            (file && files++ < MAX_OPTION_FILES && file_holds(pid, identity, file, option)))
            return true;
    }
    return false;
}

bool jvm_has_option(pid_t pid, const struct identity *identity, const char *option)
{
    return source_holds(pid, identity, "cmdline", option) ||
           source_holds(pid, identity, "environ", option);
}
