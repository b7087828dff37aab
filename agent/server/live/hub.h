// Sends messages to every websocket client, on libwebsockets and in a thread of its own. Publishing
// only queues, so a client that does not read holds nobody up, and each queue is bounded.
// Threads may share it.
#pragma once

#include "server/http/exchange.h"

struct hub;

struct error *hub_start(struct hub **out);

// Sends what is queued, as far as that is quick, and closes every client. Later ones are closed
// as they come.
void hub_stop(struct hub *hub);
void hub_destroy(struct hub *hub); // accepts NULL

// Checks a client's opening handshake, and makes the reply to it.
struct error *hub_handshake(struct exchange *exchange);

// Takes on a socket that has had that reply. `peer` is the client's own socket, which under TLS is
// another. `release` is called when the hub is done with them.
void hub_adopt(struct hub *hub, int socket, int peer, GDestroyNotify release, void *handle);

// Closes the clients that have hung up, which the TLS layer does not pass on by itself.
void hub_sweep(struct hub *hub);

// Sends each message of `news` to the present clients, and keeps `greeting` for those who come
// later, in one step, so that none misses anything or hears it twice. Both are JSON arrays.
void hub_publish(struct hub *hub, const json_t *news, const json_t *greeting);

unsigned hub_clients(struct hub *hub);
