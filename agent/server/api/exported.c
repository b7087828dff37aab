#include "server/api/exported.h"

#define LARGEST_EXPORT_BYTES (1U << 30)

static ssize_t append(void *cookie, const char *data, size_t size)
{
    GString *text = cookie;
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
    FILE *out = fopencookie(text, "w", (cookie_io_functions_t){.write = append});
    format->write(selection, out);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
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
