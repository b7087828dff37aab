#include "server/http/secret.h"

#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#include "base/cleanup.h"

#define LONGEST_SECRET 4096
#define RANDOM_BYTES 24

// What a header can carry is all that a secret may hold.
static struct error *clean(const char *text, size_t size, const char *source, char **secret)
{
    static const char fix[] = "put it there alone, as one line of plain ASCII";
    g_autofree char *line = g_strdup(g_str_has_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text);
    bool plain = size <= LONGEST_SECRET && strlen(text) == size;
    for (const char *at = g_strstrip(line); *at; at++)
        plain &= g_ascii_isprint(*at);
    if (!plain)
        return error_new(CODE_BAD_INPUT, fix, "%s holds more than one short line of text", source);
    if (!*line)
        return error_new(CODE_BAD_INPUT, fix, "%s is empty", source);
    *secret = g_steal_pointer(&line);
    return NULL;
}

struct error *secret_read(const char *path, char **secret)
{
    char text[LONGEST_SECRET + 2] = "";
    g_autoptr(FILE) file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (!file || ferror(file))
        return error_new(CODE_IO, "name a file that you can read", "cannot read %s: %m", path);
    return clean(text, size, path, secret);
}

struct error *secret_find_token(const char *path, char **token)
{
    if (path)
        return secret_read(path, token);
    const char *set = g_getenv(TOKEN_VARIABLE);
    *token = NULL;
    return set && *set ? clean(set, strlen(set), "$" TOKEN_VARIABLE, token) : NULL;
}

char *secret_generate(void)
{
    uint8_t random[RANDOM_BYTES];
    if (getentropy(random, sizeof random) < 0)
        g_error("the kernel gave no random bytes");
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < sizeof random; i++)
        g_string_append_printf(hex, "%02x", random[i]);
    return g_string_free(hex, FALSE);
}
