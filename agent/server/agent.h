// `hotline serve`: its parts, and the order in which they start and stop.
//
//   http/        sockets, TLS, tokens, and a request and its reply as plain data
//   api/         the table of routes, and their handlers
//   results/     the folder: ids, its size limit, and the results that are loaded in memory
//   live/        the websocket: a monitor watches the folder, and a hub tells the clients
//   continuous/  the recording that is always on, and its pushing to Pyroscope
//   recorders    every recording, as a child process; the launcher settles how commands run
//
// The fields do not change while requests are served, and each part does its own locking.
#pragma once

#include <stdatomic.h>

#include "host/processes.h"
#include "server/continuous/continuous.h"
#include "server/continuous/push.h"
#include "server/http/access.h"
#include "server/http/connections.h"
#include "server/launcher.h"
#include "server/live/hub.h"
#include "server/live/monitor.h"
#include "server/recorders.h"
#include "server/results/memo.h"
#include "server/results/quota.h"
#include "server/results/store.h"

enum { STATUS_CLASSES = 6 };

struct agent {
    const struct serve_options *options;
    char *folder; // of results; absolute
    struct launcher launcher;

    struct access *access;
    struct connections *connections;
    struct quota *quota;
    struct store *store;
    struct memo *memo;
    struct process_list *processes;
    struct recorders *recorders;
    struct hub *hub;
    struct monitor *monitor;
    struct continuous *continuous; // NULL unless asked for, like the next
    struct push *push;

    atomic_uint_fast64_t replies[STATUS_CLASSES]; // by the status's first digit
    atomic_uint_fast64_t unsent_bytes;            // of large replies
};

// Prints the viewer's address, and serves until SIGTERM or SIGINT.
struct error *agent_serve(const struct serve_options *options);
