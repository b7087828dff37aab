#include "server/http/connections.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "server/locked.h"

// A newcomer gets this long to show its token before it can be pushed out, or is told to go.
#define GRACE_NS NS_PER_S

struct connection {
    GList link;
    int socket;
    uint64_t opened_ns;
    uint64_t deadline_ns;
    bool working;
    bool trusted;
    bool surplus;
    bool has_place;
};

struct connections {
    unsigned limit;
    uint64_t idle_ns;
    GMutex lock;
    GQueue all; // oldest first
    unsigned places_taken;
    unsigned working;
};

struct connections *connections_create(unsigned limit, uint64_t idle_ns)
{
    struct connections *connections = g_new0(struct connections, 1);
    connections->limit = limit;
    connections->idle_ns = idle_ns;
    return connections;
}

void connections_destroy(struct connections *connections)
{
    g_free(connections);
}

static void give_up_place(struct connections *connections, struct connection *connection)
{
    connections->places_taken -= connection->has_place;
    connection->has_place = false;
}

static void hang_up(struct connections *connections, struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    give_up_place(connections, connection);
}

static void push_out_a_stranger(struct connections *connections, uint64_t now_ns)
{
    for (GList *link = connections->all.head; link; link = link->next) {
        struct connection *other = link->data;
        if (other->has_place && !other->trusted && other->opened_ns + GRACE_NS < now_ns) {
            hang_up(connections, other);
            return;
        }
    }
}

struct connection *connections_add(struct connections *connections, int socket)
{
    LOCKED(&connections->lock);
    uint64_t now_ns = clock_now_ns();
    if (connections->places_taken >= connections->limit)
        push_out_a_stranger(connections, now_ns);
    bool surplus = connections->places_taken >= connections->limit;
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .link.data = connection,
        .socket = socket,
        .opened_ns = now_ns,
        .deadline_ns = now_ns + (surplus ? GRACE_NS : connections->idle_ns),
        .surplus = surplus,
        .has_place = !surplus,
    };
    connections->places_taken += connection->has_place;
    g_queue_push_tail_link(&connections->all, &connection->link);
    return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
    LOCKED(&connections->lock);
    give_up_place(connections, connection);
    connections->working -= connection->working;
    g_queue_unlink(&connections->all, &connection->link);
    g_free(connection);
}

bool connection_is_surplus(const struct connection *connection)
{
    return connection->surplus;
}

void connections_begin_work(struct connections *connections, struct connection *connection)
{
    LOCKED(&connections->lock);
    connections->working += !connection->working;
    connection->working = connection->trusted = true;
}

void connections_end_work(struct connections *connections, struct connection *connection)
{
    LOCKED(&connections->lock);
    connections->working -= connection->working;
    connection->working = false;
    connection->deadline_ns = clock_now_ns() + connections->idle_ns;
}

void connections_expire(struct connections *connections)
{
    LOCKED(&connections->lock);
    uint64_t now_ns = clock_now_ns();
    for (GList *link = connections->all.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (!connection->working && connection->deadline_ns < now_ns)
            hang_up(connections, connection);
    }
}

unsigned connections_count(struct connections *connections)
{
    LOCKED(&connections->lock);
    return connections->all.length;
}

unsigned connections_working(struct connections *connections)
{
    LOCKED(&connections->lock);
    return connections->working;
}
