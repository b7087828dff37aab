#include "server/live/hub.h"

#include <fcntl.h>
#include <libwebsockets.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/library.h"
#include "server/locked.h"

// clang-format off
#define LWS_FUNCTIONS(X)                                                                     \
    X(lws_set_log_level) X(lws_create_context) X(lws_context_destroy) X(lws_context_user)    \
    X(lws_get_context) X(lws_service) X(lws_cancel_service) X(lws_adopt_socket)              \
    X(lws_set_opaque_user_data) X(lws_get_opaque_user_data) X(lws_get_socket_fd)             \
    X(lws_callback_on_writable) X(lws_write) X(lws_close_reason) X(lws_set_timeout)
// clang-format on
DEFINE_LIBRARY(lws, LWS_SONAME, LWS_FUNCTIONS)

// With more in one write, the library spins when a stalled client shuts its half of the connection.
#define FRAGMENT_BYTES 4000
#define SOCKET_BUFFER_BYTES (64 * 1024)
#define SKIP_PROGRESS_BYTES (64 * 1024)
#define DROP_CLIENT_BYTES (1024 * 1024)
#define FAREWELL_NS NS_PER_S
#define KEY_LENGTH 24
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11" // RFC 6455

struct client {
    int socket;
    int peer;
    GDestroyNotify release;
    void *handle;
    struct lws *link; // NULL until the hub's thread has seen it
    int rehearsal;    // see rehearse()
    GQueue messages;  // GBytes
    size_t queued_bytes;
    size_t sent_bytes; // of the first message
};

struct hub {
    struct lws_context *context;
    GThread *thread;
    GRecMutex lock; // the library may call back from inside a call
    GQueue clients;
    json_t *greeting;
    bool has_news;
    bool stopping;
};

#define HUB_LOCKED(hub) \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&(hub)->lock)

struct error *hub_handshake(struct exchange *exchange)
{
    const char *upgrade = exchange_header(exchange, "upgrade");
    const char *key = exchange_header(exchange, "sec-websocket-key");
    if (!upgrade || g_ascii_strcasecmp(upgrade, "websocket") != 0 || !key ||
        strlen(key) != KEY_LENGTH || strcmp(exchange->method, "GET") != 0 ||
        g_strcmp0(exchange_header(exchange, "sec-websocket-version"), "13") != 0) {
        reply_header(exchange, "Sec-WebSocket-Version", "13");
        return error_new(CODE_BAD_INPUT,
                         "use a websocket client; a proxy must pass on Upgrade and Connection",
                         "this path takes only a websocket handshake of version 13");
    }
    uint8_t digest[20];
    size_t size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_update(checksum, (const guchar *)KEY_SUFFIX, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *accept = g_base64_encode(digest, size);
    exchange->reply.status = HTTP_SWITCHING;
    reply_header(exchange, "Upgrade", "websocket");
    reply_header(exchange, "Sec-WebSocket-Accept", "%s", accept);
    return NULL;
}

static void remove_client(struct hub *hub, struct client *client)
{
    g_queue_remove(&hub->clients, client);
    g_queue_clear_full(&client->messages, (GDestroyNotify)g_bytes_unref);
    fd_clear(&client->rehearsal);
    client->release(client->handle);
    g_free(client);
}

// The library cannot take on a socket whose handshake is over. So it performs one with us on a
// socket pair, and then finds the client's socket under the same descriptor.
static bool rehearse(struct hub *hub, struct client *client)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
                                  "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                  "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
        return false;
    client->rehearsal = pair[1];
    client->link = lws.lws_adopt_socket(hub->context, pair[0]);
    if (!client->link)
        return false;
    lws.lws_set_opaque_user_data(client->link, client);
    send(client->rehearsal, request, strlen(request), MSG_NOSIGNAL);
    return true;
}

static bool go_on_stage(struct client *client)
{
    setsockopt(client->socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    if (fcntl(client->socket, F_SETFL, O_NONBLOCK) < 0 ||
        dup3(client->socket, lws.lws_get_socket_fd(client->link), O_CLOEXEC) < 0)
        return false;
    fd_clear(&client->rehearsal);
    lws.lws_callback_on_writable(client->link);
    return true;
}

static void attend_to_clients(struct hub *hub)
{
    for (GList *link = hub->clients.head, *next; link; link = next) {
        struct client *client = link->data;
        next = link->next;
        if (!client->link) {
            if (!rehearse(hub, client))
                remove_client(hub, client);
        } else if (client->queued_bytes > DROP_CLIENT_BYTES) {
            lws.lws_set_timeout(client->link, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
        } else if (client->rehearsal < 0) {
            lws.lws_callback_on_writable(client->link);
        }
    }
}

// False closes the connection.
static bool send_fragment(struct hub *hub, struct client *client)
{
    GBytes *message = g_queue_peek_head(&client->messages);
    if (!message) {
        if (hub->stopping)
            lws.lws_close_reason(client->link, LWS_CLOSE_STATUS_GOINGAWAY, NULL, 0);
        return !hub->stopping;
    }
    size_t size = 0;
    const char *text = g_bytes_get_data(message, &size);
    size_t length = MIN(size - client->sent_bytes, FRAGMENT_BYTES);
    bool last = client->sent_bytes + length == size;
    uint8_t buffer[LWS_PRE + FRAGMENT_BYTES];
    memcpy(buffer + LWS_PRE, text + client->sent_bytes, length);
    int flags = lws_write_ws_flags(LWS_WRITE_TEXT, client->sent_bytes == 0, last);
    if (lws.lws_write(client->link, buffer + LWS_PRE, length, flags) < (int)length)
        return false;
    client->sent_bytes = last ? 0 : client->sent_bytes + length;
    if (last) {
        client->queued_bytes -= size;
        g_bytes_unref(g_queue_pop_head(&client->messages));
    }
    lws.lws_callback_on_writable(client->link);
    return true;
}

static int on_event(struct lws *link, enum lws_callback_reasons reason, G_GNUC_UNUSED void *session,
                    G_GNUC_UNUSED void *data, G_GNUC_UNUSED size_t size)
{
    if (reason != LWS_CALLBACK_ESTABLISHED && reason != LWS_CALLBACK_SERVER_WRITEABLE &&
        reason != LWS_CALLBACK_WSI_DESTROY)
        return 0;
    struct client *client = lws.lws_get_opaque_user_data(link);
    if (!client)
        return 0;
    struct hub *hub = lws.lws_context_user(lws.lws_get_context(link));
    HUB_LOCKED(hub);
    if (reason == LWS_CALLBACK_ESTABLISHED)
        return go_on_stage(client) ? 0 : -1;
    if (reason == LWS_CALLBACK_SERVER_WRITEABLE)
        return send_fragment(hub, client) ? 0 : -1;
    remove_client(hub, client);
    return 0;
}

static void *serve_clients(void *data)
{
    struct hub *hub = data;
    for (bool done = false; !done;) {
        lws.lws_service(hub->context, 0);
        HUB_LOCKED(hub);
        if (hub->has_news)
            attend_to_clients(hub);
        hub->has_news = false;
        done = hub->stopping && !hub->clients.length;
    }
    return NULL;
}

static void wake(struct hub *hub)
{
    hub->has_news = true;
    lws.lws_cancel_service(hub->context);
}

struct error *hub_start(struct hub **out)
{
    static const struct lws_protocols protocols[] = {{.name = "live", .callback = on_event}, {0}};
    static const lws_retry_bo_t pings = {.secs_since_valid_ping = 20,
                                         .secs_since_valid_hangup = 60};
    TRY(lws_load());
    lws.lws_set_log_level(0, NULL);
    g_autofree struct hub *hub = g_new0(struct hub, 1);
    hub->context = lws.lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .retry_and_idle_policy = &pings,
        .user = hub,
        .gid = -1,
        .uid = -1,
    });
    if (!hub->context)
        return error_new(CODE_RESOURCE_LIMIT, "check 'ulimit -n' and the free memory",
                         "cannot start the websocket library");
    hub->thread = g_thread_new("websockets", serve_clients, hub);
    *out = g_steal_pointer(&hub);
    return NULL;
}

void hub_stop(struct hub *hub)
{
    g_rec_mutex_lock(&hub->lock);
    hub->stopping = true;
    wake(hub);
    g_rec_mutex_unlock(&hub->lock);
    for (uint64_t end_ns = clock_now_ns() + FAREWELL_NS;
         hub_clients(hub) && clock_now_ns() < end_ns;)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    g_rec_mutex_lock(&hub->lock);
    for (GList *link = hub->clients.head; link; link = link->next)
        shutdown(((struct client *)link->data)->socket, SHUT_RDWR);
    g_rec_mutex_unlock(&hub->lock);
    g_clear_pointer(&hub->thread, g_thread_join);
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    hub_stop(hub);
    lws.lws_context_destroy(hub->context);
    json_decref(hub->greeting);
    g_rec_mutex_clear(&hub->lock);
    g_free(hub);
}

// Progress is made stale by the next one, so a client that is behind can do without it.
static void enqueue(const json_t *messages, GList *clients)
{
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        bool progress =
            g_strcmp0(json_string_value(json_object_get(message, "type")), "progress") == 0;
        char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15));
        g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
        for (GList *link = clients; link; link = link->next) {
            struct client *client = link->data;
            if (client->queued_bytes > (progress ? SKIP_PROGRESS_BYTES : DROP_CLIENT_BYTES))
                continue;
            client->queued_bytes += g_bytes_get_size(bytes);
            g_queue_push_tail(&client->messages, g_bytes_ref(bytes));
        }
    }
}

void hub_adopt(struct hub *hub, int socket, int peer, GDestroyNotify release, void *handle)
{
    HUB_LOCKED(hub);
    if (hub->stopping) {
        release(handle);
        return;
    }
    struct client *client = g_new(struct client, 1);
    *client = (struct client){
        .socket = socket, .peer = peer, .release = release, .handle = handle, .rehearsal = -1};
    g_queue_push_tail(&hub->clients, client);
    enqueue(hub->greeting, hub->clients.tail);
    wake(hub);
}

void hub_publish(struct hub *hub, const json_t *news, const json_t *greeting)
{
    HUB_LOCKED(hub);
    json_decref(hub->greeting);
    hub->greeting = json_deep_copy(greeting);
    enqueue(news, hub->clients.head);
    if (json_array_size(news))
        wake(hub);
}

void hub_sweep(struct hub *hub)
{
    HUB_LOCKED(hub);
    for (GList *link = hub->clients.head; link; link = link->next) {
        const struct client *client = link->data;
        if (socket_peer_left(client->peer))
            shutdown(client->socket, SHUT_RDWR);
    }
}

unsigned hub_clients(struct hub *hub)
{
    HUB_LOCKED(hub);
    return hub->clients.length;
}
