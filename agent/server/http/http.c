#include "server/http/http.h"

#include <microhttpd.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "host/library.h"
#include "server/api/routes.h"

// clang-format off
#define MHD_FUNCTIONS(X)                                                                  \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_get_connection_info)                     \
    X(MHD_get_connection_values) X(MHD_create_response_from_buffer)                       \
    X(MHD_create_response_from_fd64) X(MHD_create_response_for_upgrade)                   \
    X(MHD_add_response_header) X(MHD_queue_response) X(MHD_destroy_response)              \
    X(MHD_upgrade_action)
// clang-format on
DEFINE_LIBRARY(mhd, "libmicrohttpd.so.12", MHD_FUNCTIONS)

// Connections that are accepted past the limit, only to be told so.
#define SURPLUS_CONNECTIONS 256
// Holds a request's line and headers, and half of it is the buffer for a body.
#define CONNECTION_MEMORY (64 * 1024)
// Many clients read no reply before they have sent their whole body, so this much of a refused body
// is read and dropped.
#define DRAIN_LIMIT (32 << 20)
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct http {
    struct MHD_Daemon *daemon;
    char *certificate;
    char *key;
};

struct transfer {
    struct exchange exchange;
    struct error *refusal;
    uint64_t dropped_bytes;
};

static struct connection *connection_of(struct MHD_Connection *link)
{
    return mhd.MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static int socket_of(struct MHD_Connection *link)
{
    return mhd.MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void on_connection(void *context, struct MHD_Connection *link, void **connection,
                          enum MHD_ConnectionNotificationCode event)
{
    struct agent *agent = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *connection = connections_add(agent->connections, socket_of(link));
    else
        connections_remove(agent->connections, *connection);
}

// The library would turn %2F into a separator, and %00 into the end of the text.
static size_t keep_escapes(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct MHD_Connection *link,
                           char *text)
{
    return strlen(text);
}

static enum MHD_Result add_value(void *context, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    struct transfer *transfer = context;
    if (kind == MHD_HEADER_KIND) {
        g_hash_table_insert(transfer->exchange.headers, g_ascii_strdown(name, -1), (char *)value);
    } else if (*name && !transfer->refusal) {
        struct parameter parameter = {g_uri_unescape_string(name, NULL),
                                      g_uri_unescape_string(value ? value : "", NULL)};
        if (parameter.name && parameter.value) {
            g_array_append_val(transfer->exchange.parameters, parameter);
        } else {
            transfer->refusal = error_new(CODE_BAD_INPUT, "write a percent sign as %25",
                                          "the parameter '%s' is not percent-encoded text", name);
            g_free(parameter.name);
            g_free(parameter.value);
        }
    }
    return MHD_YES;
}

static void finish_upgrade(void *upgrade)
{
    mhd.MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
}

// A client must wait for the 101 before it sends, so there are no early bytes to keep.
static void on_upgrade(void *context, struct MHD_Connection *link, G_GNUC_UNUSED void *transfer,
                       G_GNUC_UNUSED const char *early, G_GNUC_UNUSED size_t early_size,
                       MHD_socket socket, struct MHD_UpgradeResponseHandle *upgrade)
{
    struct agent *agent = context;
    hub_adopt(agent->hub, socket, socket_of(link), finish_upgrade, upgrade);
}

// The exchange, and so its body, lives until the reply has been sent.
static struct MHD_Response *response_of(struct agent *agent, struct reply *reply)
{
    if (reply->status == HTTP_SWITCHING)
        return mhd.MHD_create_response_for_upgrade(on_upgrade, agent);
    if (reply->file_fd >= 0)
        return mhd.MHD_create_response_from_fd64(reply->file_bytes, g_steal_fd(&reply->file_fd));
    size_t size = 0;
    const void *body = reply->body ? g_bytes_get_data(reply->body, &size) : NULL;
    return mhd.MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result answer(struct agent *agent, struct MHD_Connection *link,
                              struct transfer *transfer)
{
    struct reply *reply = &transfer->exchange.reply;
    routes_answer(agent, &transfer->exchange, g_steal_pointer(&transfer->refusal));
    struct MHD_Response *response = response_of(agent, reply);
    if (!response)
        return MHD_NO;
    GHashTableIter headers;
    g_hash_table_iter_init(&headers, reply->headers);
    for (void *name, *value; g_hash_table_iter_next(&headers, &name, &value);)
        mhd.MHD_add_response_header(response, name, value);
    enum MHD_Result queued = mhd.MHD_queue_response(link, reply->status, response);
    mhd.MHD_destroy_response(response);
    return queued;
}

static struct transfer *begin(struct agent *agent, struct MHD_Connection *link, const char *method,
                              const char *path)
{
    struct transfer *transfer = g_new0(struct transfer, 1);
    struct exchange *exchange = &transfer->exchange;
    exchange_init(exchange);
    exchange->method = method;
    exchange->path = path;
    exchange->socket = socket_of(link);
    if (connection_is_surplus(connection_of(link))) {
        reply_header(exchange, "Connection", "close");
        transfer->refusal =
            error_new(CODE_BUSY, "try again, or raise --max-connections",
                      "the agent has its limit of %" G_GUINT64_FORMAT " connections",
                      agent->options->max_connections);
    }
    mhd.MHD_get_connection_values(link, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, add_value,
                                  transfer);
    if (!transfer->refusal)
        transfer->refusal = routes_admit(agent, exchange);
    if (exchange->role)
        connections_begin_work(agent->connections, connection_of(link));
    return transfer;
}

// Called once with the headers, once for each piece of the body, and once at its end. A reply can
// be given only at the first and the last call, and one at the first closes the connection.
static enum MHD_Result on_request(void *context, struct MHD_Connection *link, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *piece, size_t *piece_size, void **state)
{
    struct transfer *transfer = *state;
    if (!transfer) {
        *state = transfer = begin(context, link, method, path);
        bool at_once =
            transfer->refusal && (exchange_header(&transfer->exchange, "expect") ||
                                  exchange_announced_bytes(&transfer->exchange) > DRAIN_LIMIT);
        return at_once ? answer(context, link, transfer) : MHD_YES;
    }
    if (!*piece_size)
        return answer(context, link, transfer);
    if (transfer->refusal)
        transfer->dropped_bytes += *piece_size;
    else
        transfer->refusal = exchange_receive(&transfer->exchange, piece, *piece_size);
    *piece_size = 0;
    return transfer->dropped_bytes > DRAIN_LIMIT ? MHD_NO : MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *link, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode why)
{
    struct agent *agent = context;
    struct transfer *transfer = g_steal_pointer(state);
    if (!transfer)
        return;
    // A websocket goes on working until it is closed.
    if (transfer->exchange.reply.status != HTTP_SWITCHING)
        connections_end_work(agent->connections, connection_of(link));
    exchange_clear(&transfer->exchange);
    error_free(transfer->refusal);
    g_free(transfer);
}

static void on_log(G_GNUC_UNUSED void *context, const char *format, va_list arguments)
{
    if (!log_enabled(LOG_LEVEL_DEBUG))
        return;
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    log_debug("http: %s", message);
}

static struct error *read_pem(const char *path, char **text)
{
    g_autoptr(GError) problem = NULL;
    if (path && !g_file_get_contents(path, text, NULL, &problem))
        return error_new(CODE_IO, "name a PEM file that the agent can read", "%s",
                         problem->message);
    return NULL;
}

// poll, because the library's epoll mode crashes now and then when TLS connections are upgraded.
static struct error *start_daemon(struct http *http, struct agent *agent, int listener)
{
    const struct serve_options *options = agent->options;
    TRY(mhd_load());
    TRY(read_pem(options->tls_cert, &http->certificate));
    TRY(read_pem(options->tls_key, &http->key));
    struct MHD_OptionItem tls[] = {
        {http->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, http->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
                     MHD_ALLOW_UPGRADE | MHD_USE_ERROR_LOG | (http->key ? MHD_USE_TLS : 0);
    // clang-format off
    http->daemon = mhd.MHD_start_daemon(flags, 0, NULL, NULL, on_request, agent,
        MHD_OPTION_EXTERNAL_LOGGER, on_log, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->max_connections + SURPLUS_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)(options->idle_timeout_ns / NS_PER_S),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, agent,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, agent,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    if (http->daemon)
        return NULL;
    if (!http->key)
        return error_new(CODE_INTERNAL, "HOTLINE_LOG=debug shows why", "cannot start the server");
    return error_new(CODE_BAD_INPUT, "give a PEM certificate and its own key, with no passphrase",
                     "cannot serve TLS with the certificate %s and the key %s", options->tls_cert,
                     options->tls_key);
}

struct error *http_start(struct agent *agent, int listener, struct http **out)
{
    struct http *http = g_new0(struct http, 1);
    struct error *error = start_daemon(http, agent, listener);
    if (error)
        http_stop(http);
    else
        *out = http;
    return error;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    if (http->daemon)
        mhd.MHD_stop_daemon(http->daemon);
    g_free(http->certificate);
    g_free(http->key);
    g_free(http);
}
