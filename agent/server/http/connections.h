// The limits on connections. The HTTP library's own timeout starts again with every byte, so a
// client with no token could hold a place for ever; here it has a deadline for its whole request,
// and gives way when the places run out. Threads may share it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct connections;
struct connection;

struct connections *connections_create(unsigned limit, uint64_t idle_ns);
void connections_destroy(struct connections *connections);

// The socket must stay open until connections_remove().
struct connection *connections_add(struct connections *connections, int socket);
void connections_remove(struct connections *connections, struct connection *connection);

// True for one that came while all places were taken: it gets a refusal, and is closed.
bool connection_is_surplus(const struct connection *connection);

// From a request's authentication to its end, a connection has no deadline.
void connections_begin_work(struct connections *connections, struct connection *connection);
void connections_end_work(struct connections *connections, struct connection *connection);

// Shuts down those past their deadline.
void connections_expire(struct connections *connections);

unsigned connections_count(struct connections *connections);
unsigned connections_working(struct connections *connections);
