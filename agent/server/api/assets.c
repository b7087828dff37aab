// The viewer's files, which are inside the executable.
#include <zlib.h>

#include "base/embed.h"
#include "server/api/api.h"

EMBED_FILE(served_page, "web/index.html");
EMBED_FILE(served_page_gzip, "web/index.html.gz");
EMBED_FILE(served_script, "web/viewer.js");
EMBED_FILE(served_script_gzip, "web/viewer.js.gz");
EMBED_FILE(served_style, "web/viewer.css");
EMBED_FILE(served_style_gzip, "web/viewer.css.gz");

#define FORMS(name)                  \
    {name, name##_end},              \
    {                                \
        name##_gzip, name##_gzip_end \
    }

static const struct asset {
    const char *suffix;
    const char *type;
    struct span {
        const char *start, *end;
    } plain, gzip;
} assets[] = {
    {".js", "text/javascript; charset=utf-8", FORMS(served_script)},
    {".css", "text/css; charset=utf-8", FORMS(served_style)},
    {"", "text/html; charset=utf-8", FORMS(served_page)},
};

struct error *api_asset(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    const struct asset *asset = assets;
    while (!g_str_has_suffix(exchange->path, asset->suffix))
        asset++;
    size_t size = asset->gzip.end - asset->gzip.start;
    g_autofree char *tag =
        g_strdup_printf("%lx-%zx", crc32_z(0, (const Bytef *)asset->gzip.start, size), size);
    if (reply_is_unchanged(exchange, tag))
        return NULL;
    const struct span *form = exchange_accepts_gzip(exchange) ? &asset->gzip : &asset->plain;
    if (form == &asset->gzip)
        reply_header(exchange, "Content-Encoding", "gzip");
    reply_bytes(exchange, asset->type, g_bytes_new_static(form->start, form->end - form->start));
    return NULL;
}
