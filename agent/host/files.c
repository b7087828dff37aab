#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

// Above the longest list of processes and the longest command line.
#define LARGEST_FILE (32 << 20)

#define FORMAT_PATH(path, format)                                \
    va_list arguments;                                           \
    va_start(arguments, format);                                 \
    g_autofree char *path = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

char *host_read_start(const char *path, size_t limit, size_t *size)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    char block[4096];
    while (text->len < limit) {
        ssize_t got = read(fd, block, MIN(sizeof block, limit - text->len));
        if (got < 0)
            return NULL;
        if (got == 0)
            break;
        g_string_append_len(text, block, got);
    }
    if (size)
        *size = text->len;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

char *host_read(const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    char *text = host_read_start(path, LARGEST_FILE, NULL);
    return text ? g_strchomp(text) : NULL;
}

int64_t host_read_number(int64_t fallback, const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    g_autofree char *text = host_read("%s", path);
    char *end = NULL;
    int64_t number = text ? g_ascii_strtoll(text, &end, 10) : 0;
    return end == text ? fallback : number;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv host_list(const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

const char *host_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; at && (at = strstr(at, key)); at += length) {
        if (at != text && at[-1] != '\n')
            continue;
        const char *value = at + length + strspn(at + length, " \t");
        if (*value == ':' || *value == '=')
            return value + 1 + strspn(value + 1, " \t");
        if (value > at + length && g_ascii_isdigit(*value))
            return value;
    }
    return NULL;
}

char *host_field_text(const char *text, const char *key)
{
    const char *value = host_field(text, key);
    return value ? g_strndup(value, strcspn(value, "\n")) : NULL;
}

uint64_t host_field_number(const char *text, const char *key)
{
    const char *value = host_field(text, key);
    return value ? g_ascii_strtoull(value, NULL, g_str_has_prefix(value, "0x") ? 16 : 10) : 0;
}
