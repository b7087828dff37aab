#include "server/api/routes.h"

#include <string.h>

#include "base/log.h"
#include "server/api/api.h"

#define API "/api/v1"
#define RESULT API "/results/{id}"

#define LARGE_REPLY_BYTES (1 << 20)

#define CONTENT_POLICY                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// The first path that fits decides, so `{view}` comes after the fixed names.
const struct route routes[] = {
    {"GET", "/", ROLE_NONE, api_asset},
    {"GET", "/index.html", ROLE_NONE, api_asset},
    {"GET", "/viewer.js", ROLE_NONE, api_asset},
    {"GET", "/viewer.css", ROLE_NONE, api_asset},
    {"GET", "/healthz", ROLE_NONE, api_health},
    {"GET", "/metrics", ROLE_READ, api_metrics},
    {"GET", "/debug/pprof/profile", ROLE_FULL, api_pprof},
    {"GET", API "/host", ROLE_READ, api_host},
    {"GET", API "/processes", ROLE_READ, api_processes},
    {"GET", API "/events", ROLE_READ, api_events},
    {"GET", API "/doctor", ROLE_READ, api_doctor},
    {"GET", API "/openapi.json", ROLE_READ, api_openapi},
    {"POST", API "/tickets", ROLE_READ, api_ticket},
    {"GET", API "/live", ROLE_READ, api_live},
    {"GET", API "/continuous", ROLE_READ, api_continuous},
    {"GET", API "/diff", ROLE_READ, api_diff},
    {"POST", API "/profile", ROLE_FULL, api_profile},
    {"GET", API "/results", ROLE_READ, api_results},
    {"POST", API "/results", ROLE_FULL, api_record},
    {"GET", RESULT, ROLE_READ, api_result},
    {"DELETE", RESULT, ROLE_FULL, api_delete},
    {"GET", RESULT "/status", ROLE_READ, api_control},
    {"POST", RESULT "/pause", ROLE_FULL, api_control},
    {"POST", RESULT "/resume", ROLE_FULL, api_control},
    {"POST", RESULT "/stop", ROLE_FULL, api_control},
    {"POST", RESULT "/mark", ROLE_FULL, api_control},
    {"GET", RESULT "/file", ROLE_READ, api_download},
    {"PUT", RESULT "/file", ROLE_FULL, api_upload, api_prepare_upload},
    {"GET", RESULT "/export", ROLE_READ, api_export},
    {"GET", RESULT "/{view}", ROLE_READ, api_view},
    {0},
};

// With an exchange, also decodes the path's variable parts into it; a bad escape leaves one empty.
static bool path_fits(const char *pattern, const char *path, struct exchange *exchange)
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        const char *end = strchrnul(path, '/');
        if (end == path)
            return false;
        if (exchange) {
            char *text = g_uri_unescape_segment(path, end, NULL);
            *(g_str_has_prefix(pattern, "{id}") ? &exchange->id : &exchange->view) =
                text ? text : g_strdup("");
        }
        pattern = strchr(pattern, '}') + 1;
        path = end;
    }
    return !*path;
}

static const struct route *first_with_path(const char *path)
{
    for (const struct route *route = routes; route->path; route++)
        if (path_fits(route->path, path, NULL))
            return route;
    return NULL;
}

// HEAD stands for GET, but must not start a recording.
static struct error *choose_method(const struct route *first, struct exchange *exchange)
{
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (const struct route *route = first; g_strcmp0(route->path, first->path) == 0; route++) {
        bool head = strcmp(exchange->method, "HEAD") == 0 && route->role != ROLE_FULL;
        if (strcmp(route->method, head ? "GET" : exchange->method) == 0) {
            exchange->route = route;
            return NULL;
        }
        g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", route->method);
    }
    reply_header(exchange, "Allow", "%s", allowed->str);
    return error_with_fix(
        error_new(CODE_WRONG_METHOD, NULL, "%s does not take %s", exchange->path, exchange->method),
        "use %s", allowed->str);
}

static struct error *answer_preflight(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    exchange->reply.status = HTTP_NO_CONTENT;
    reply_header(exchange, "Access-Control-Allow-Methods", "GET, POST, PUT, DELETE");
    reply_header(exchange, "Access-Control-Allow-Headers",
                 "Authorization, Content-Type, If-None-Match");
    reply_header(exchange, "Access-Control-Max-Age", "600");
    return NULL;
}

struct error *routes_admit(struct agent *agent, struct exchange *exchange)
{
    static const struct route preflight = {"OPTIONS", "*", ROLE_NONE, answer_preflight};
    TRY(access_check_site(agent->access, exchange));
    // A browser asks this without the token, and is told the same for every path.
    if (strcmp(exchange->method, "OPTIONS") == 0 &&
        g_hash_table_contains(exchange->reply.headers, "Access-Control-Allow-Origin")) {
        exchange->route = &preflight;
        return NULL;
    }
    const struct route *first = first_with_path(exchange->path);
    if (!first || first->role != ROLE_NONE)
        TRY(access_authenticate(agent->access, exchange));
    if (!first)
        return error_new(CODE_NOT_FOUND, "/api/v1/openapi.json lists the paths",
                         "there is nothing at %s", exchange->path);
    TRY(choose_method(first, exchange));
    if (exchange->role < exchange->route->role)
        return error_new(CODE_FORBIDDEN, "use the full token", "this token can only read");
    path_fits(first->path, exchange->path, exchange);
    if (exchange->route->prepare)
        TRY(exchange->route->prepare(agent, exchange));
    return exchange_check_size(exchange, exchange_announced_bytes(exchange));
}

struct unsent {
    struct agent *agent;
    GBytes *body;
};

static void unsent_free(void *data)
{
    struct unsent *unsent = data;
    unsent->agent->unsent_bytes -= g_bytes_get_size(unsent->body);
    g_bytes_unref(unsent->body);
    g_free(unsent);
}

// A reply stays in memory for as long as its client takes to read it, so large ones share a limit.
static struct error *count_until_sent(struct agent *agent, struct reply *reply)
{
    size_t size = 0;
    const void *data = reply->body ? g_bytes_get_data(reply->body, &size) : NULL;
    if (size < LARGE_REPLY_BYTES)
        return NULL;
    uint64_t others_bytes = atomic_fetch_add(&agent->unsent_bytes, size);
    struct unsent *unsent = g_new(struct unsent, 1);
    *unsent = (struct unsent){agent, reply->body};
    reply->body = g_bytes_new_with_free_func(data, size, unsent_free, unsent);
    if (others_bytes && others_bytes + size > agent->options->cache_limit_bytes)
        return error_new(CODE_BUSY, "try again, ask for less, or raise --cache-limit",
                         "other clients have yet to read their large replies, and there is no "
                         "memory for one more");
    return NULL;
}

void routes_answer(struct agent *agent, struct exchange *exchange, struct error *refusal)
{
    if (!refusal)
        refusal = exchange->route->answer(agent, exchange);
    if (!refusal) {
        reply_compress(exchange);
        refusal = count_until_sent(agent, &exchange->reply);
    }
    if (refusal)
        reply_error(exchange, refusal);
    if (!g_hash_table_contains(exchange->reply.headers, "Cache-Control"))
        reply_header(exchange, "Cache-Control", "no-store");
    reply_header(exchange, "Vary", "Accept-Encoding, Origin");
    reply_header(exchange, "Content-Security-Policy", CONTENT_POLICY);
    reply_header(exchange, "X-Content-Type-Options", "nosniff");
    reply_header(exchange, "Referrer-Policy", "no-referrer");
    agent->replies[exchange->reply.status / 100]++;
    // The pattern and not the path, in which someone may have put a token.
    log_info("%s %s: %u", exchange->route ? exchange->route->method : "-",
             exchange->route ? exchange->route->path : "-", exchange->reply.status);
}
