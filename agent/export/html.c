// The viewer with the replies that it would have asked an agent for, in one page that loads
// nothing.
#include "base/embed.h"
#include "export/writers.h"
#include "views/views.h"

EMBED_FILE(page_script, "web/viewer.js");
EMBED_FILE(page_style, "web/viewer.css");

#define FUNCTIONS_WITH_SOURCE 20
#define FUNCTIONS_WITH_ASSEMBLY 5
#define MOST_HOTSPOTS 2000
#define SMALLEST_NODE 0.001

static const char *const whole_views[] = {"summary", "hotspots", "top-down", "bottom-up",
                                          "flame",   "timeline", "threads",  "modules",
                                          "waits",   "counters"};

// A view that refuses is left out, and the viewer hides its tab.
static void add_view(json_t *replies, const char *name, struct profile *profile, struct query query)
{
    if (g_str_equal(name, "hotspots"))
        query.limit = MOST_HOTSPOTS;
    if (g_str_equal(name, "top-down") || g_str_equal(name, "bottom-up")) {
        query.depth = 0;
        query.min_share = SMALLEST_NODE;
    }
    const struct view *view = NULL;
    json_t *reply = NULL;
    AUTO_ERROR error = view_find(name, &view);
    if (!error)
        error = view_run(view, profile, &query, &reply);
    if (!error)
        json_object_set_new(replies, name, reply);
}

static json_t *hot_functions(const struct selection *selection, const json_t *hotspots)
{
    json_t *functions = json_object();
    for (size_t i = 0; i < MIN(json_array_size(hotspots), FUNCTIONS_WITH_SOURCE); i++) {
        const json_t *row = json_array_get(hotspots, i);
        struct query query = *selection->query;
        query.function = (char *)json_string_value(json_object_get(row, "function_full"));
        query.module = (char *)json_string_value(json_object_get(row, "module"));
        query.file = NULL;
        query.line = 0;
        if (!query.function || json_object_get(functions, query.function))
            continue;
        json_t *replies = json_object();
        add_view(replies, "source", selection->profile, query);
        add_view(replies, "callers", selection->profile, query);
        if (i < FUNCTIONS_WITH_ASSEMBLY)
            add_view(replies, "asm", selection->profile, query);
        json_object_set_new(functions, query.function, replies);
    }
    return functions;
}

// In JSON a `<` occurs only inside strings, where its escape keeps it from ending the element.
static int print_in_script(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(text[i], out);
    return 0;
}

static char *script_digest(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)page_script, EMBEDDED_SIZE(page_script));
    uint8_t digest[32];
    size_t size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void html_write(struct selection *selection, FILE *out)
{
    struct profile *profile = selection->profile;
    json_t *views = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(whole_views); i++)
        add_view(views, whole_views[i], profile, *selection->query);
    json_t *functions =
        hot_functions(selection, json_object_get(json_object_get(views, "hotspots"), "rows"));
    g_autoptr(json_t) data = json_pack("{s:o, s:o, s:o}", "id", json_text(profile->id), "views",
                                       views, "functions", functions);

    g_autofree char *id = g_utf8_make_valid(profile->id, -1);
    g_autofree char *title = g_markup_escape_text(id, -1);
    g_autofree char *digest = script_digest();
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'sha256-%s'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s - Hotline</title>\n<style>%s</style>\n<body>\n"
            "<noscript>This profile needs JavaScript.</noscript>\n"
            "<script type=\"application/json\" id=\"hotline-data\">",
            digest, title, page_style);
    json_dump_callback(data, print_in_script, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", page_script);
}
