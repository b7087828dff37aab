#include "server/api/exported.h"

#define LARGEST_EXPORT_BYTES (1U << 30)
// Past this size, exports are made one at a time, so that their memory does not add up.
#define LARGE_EXPORT_BYTES (16U << 20)

struct buffer {
    GString *text;
    GMutexLocker *turn;
};

static ssize_t append(void *cookie, const char *data, size_t size)
{
    static GMutex large_exports;
    struct buffer *buffer = cookie;
    GString *text = buffer->text;
    if (text->len + size > LARGE_EXPORT_BYTES && !buffer->turn)
        buffer->turn = g_mutex_locker_new(&large_exports);
    if (text->len + size > LARGEST_EXPORT_BYTES)
        return 0;
    g_string_append_len(text, data, (gssize)size);
    return (ssize_t)size;
}

struct error *export_to_bytes(const struct export_format *format, struct profile *profile,
                              const struct query *query, GBytes **bytes)
{
    AUTO_SELECTION selection = NULL;
    TRY(export_select(format, profile, query, &selection));
    g_autoptr(GString) text = g_string_new(NULL);
    struct buffer buffer = {text};
    FILE *out = fopencookie(&buffer, "w", (cookie_io_functions_t){.write = append});
    format->write(selection, out);
    bool failed = ferror(out);
    failed |= fclose(out) != 0;
    g_clear_pointer(&buffer.turn, g_mutex_locker_free);
    if (failed)
        return error_new(CODE_TOO_LARGE, "add a filter, or download the result and export it there",
                         "the export is over the agent's limit of 1 GiB");
    *bytes = g_string_free_to_bytes(g_steal_pointer(&text));
    return NULL;
}

struct error *reply_export(struct exchange *exchange, const struct export_format *format,
                           struct profile *profile, const struct query *query)
{
    GBytes *bytes = NULL;
    TRY(export_to_bytes(format, profile, query, &bytes));
    g_autofree char *name = g_strconcat(profile->id, format->suffix, NULL);
    reply_as_download(exchange, name);
    reply_bytes(exchange, format->is_binary ? BYTES_TYPE : format->media_type, bytes);
    return NULL;
}
