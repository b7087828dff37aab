// `hotline serve`: its parts, and the order in which they start and stop.
//
//   http -> routes -> api_*  -> store -> profiles      monitor -> hub -> websocket clients
//                            -> recorders -> children  continuous -> recorders; push -> store
//
// The fields do not change while requests are served, and each part does its own locking.
#pragma once

#include <stdatomic.h>

#include "host/processes.h"
#include "server/access.h"
#include "server/connections.h"
#include "server/continuous.h"
#include "server/hub.h"
#include "server/memo.h"
#include "server/monitor.h"
#include "server/push.h"
#include "server/recorders.h"
#include "server/store.h"

enum { STATUS_CLASSES = 6 };

struct agent {
    const struct serve_options *options;
    char *folder;      // of results; absolute
    char *launch_user; // NULL for the agent's own

    struct access *access;
    struct connections *connections;
    struct store *store;
    struct memo *memo;
    struct process_list *processes;
    struct recorders *recorders;
    struct hub *hub;
    struct monitor *monitor;
    struct continuous *continuous; // NULL unless asked for, like the next
    struct push *push;

    atomic_uint_fast64_t replies[STATUS_CLASSES]; // by the status's first digit
};

// Prints the viewer's address, and serves until SIGTERM or SIGINT.
struct error *agent_serve(const struct serve_options *options);
