#include "base/cleanup.h"
#include "host/files.h"
#include "runtimes/jvm.h"

enum { MAX_SETTINGS_BYTES = 4 << 20, MAX_OPTION_FILES = 16 };

struct search {
    pid_t pid;
    const struct identity *identity;
    const char *flag;
    unsigned files;
    bool is_on;
};

static const char *option_file_in(const char *word)
{
    if (g_str_has_prefix(word, "-XX:Flags=") || g_str_has_prefix(word, "-XX:VMOptionsFile="))
        return strchr(word, '=') + 1;
    return word[0] == '@' ? word + 1 : NULL;
}

static char *read_option_file(const struct search *search, const char *file)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", search->pid);
    g_autofree char *cwd = g_file_read_link(link, NULL);
    g_autofree char *path = g_build_filename(file[0] == '/' || !cwd ? "/" : cwd, file, NULL);
    AUTO_FD int fd = identity_open(search->identity, path);
    g_autofree char *bytes = g_malloc(MAX_SETTINGS_BYTES);
    ssize_t size = read(fd, bytes, MAX_SETTINGS_BYTES);
    return g_strndup(bytes, MAX(size, 0));
}

static void take_text(struct search *search, char *text);

// NOLINTNEXTLINE(misc-no-recursion): MAX_OPTION_FILES bounds it
static void take_word(struct search *search, const char *word)
{
    const char *file = option_file_in(word);
    if (file && search->files++ < MAX_OPTION_FILES) {
        g_autofree char *text = read_option_file(search, file);
        take_text(search, text);
    }
    // A file of flags leaves the prefix out.
    word += g_str_has_prefix(word, "-XX:") ? strlen("-XX:") : 0;
    if ((word[0] == '+' || word[0] == '-') && g_str_equal(word + 1, search->flag))
        search->is_on = word[0] == '+';
}

// NOLINTNEXTLINE(misc-no-recursion)
static void take_text(struct search *search, char *text)
{
    for (char *line; (line = strsep(&text, "\r\n"));) {
        for (char *word; (word = strsep(&line, " \t\"'")) && word[0] != '#';)
            take_word(search, word);
    }
}

// Takes the strings of /proc/PID/`source` that begin with `prefix`.
static void take_source(struct search *search, const char *source, const char *prefix,
                        bool is_one_word)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", search->pid, source);
    size_t size = 0;
    g_autofree char *strings = host_read_start(path, MAX_SETTINGS_BYTES, &size);
    for (char *each = strings, *next; strings && each < strings + size; each = next) {
        next = each + strlen(each) + 1;
        if (is_one_word)
            take_word(search, each);
        else if (g_str_has_prefix(each, prefix))
            take_text(search, each + strlen(prefix));
    }
}

bool jvm_flag_is_on(pid_t pid, const struct identity *identity, const char *flag)
{
    // In the JVM's own order, where the last mention wins.
    struct search search = {pid, identity, flag};
    take_source(&search, "environ", "JAVA_TOOL_OPTIONS=", false);
    take_source(&search, "environ", "JDK_JAVA_OPTIONS=", false);
    take_source(&search, "cmdline", "", true);
    take_source(&search, "environ", "_JAVA_OPTIONS=", false);
    return search.is_on;
}
