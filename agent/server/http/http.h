// The HTTP and TLS transport, on libmicrohttpd. Each connection has a thread, in which its requests
// go through the router (routes.h). A reply with status 101 hands the socket to the websocket hub.
#pragma once

#include "server/agent.h"

struct http;

// Takes over the listening socket.
struct error *http_start(struct agent *agent, int listener, struct http **out);

// Closes all connections and waits for their threads. The hub must have stopped. Accepts NULL.
void http_stop(struct http *http);
