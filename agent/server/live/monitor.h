// Watches the results folder for the websocket's clients (proto/live.schema.json). It knows
// recordings only by their files, so one begun in a shell looks like any other. With no client it
// does nothing. Threads may share it.
#pragma once

#include "server/live/hub.h"
#include "server/results/store.h"

struct monitor;

struct monitor *monitor_start(const char *folder, struct store *store, struct hub *hub);

// Reports what changed last, and ends the watching.
void monitor_stop(struct monitor *monitor);
void monitor_destroy(struct monitor *monitor); // accepts NULL

// Whatever happens after this call is news to the client that is about to join.
void monitor_expect_client(struct monitor *monitor);

// Looks now, and not at the next tick.
void monitor_wake(struct monitor *monitor);
