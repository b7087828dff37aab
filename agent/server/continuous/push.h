// Sends the continuous recording to Pyroscope, a batch for each interval. Batches that the server
// does not take wait in a bounded backlog, and go out in order once it is back.
#pragma once

#include "server/results/store.h"
#include "server/serve_options.h"

struct push;

struct push_totals {
    uint64_t sent, failures, dropped, backlog_bytes;
};

struct error *push_start(const struct serve_options *options, const char *results_folder,
                         struct store *store, struct push **out);

// Makes one last, short attempt with all that was recorded.
void push_stop(struct push *push);
void push_destroy(struct push *push); // accepts NULL

// Any thread may call it.
struct push_totals push_totals(struct push *push);
