// Empties the kernel's rings on a thread of its own, which waits for nothing else, and hands their
// records to the recorder's thread as one stream in time order.
//
// A ring is ordered only in itself. Each round therefore takes, from all rings, just the records
// older than a moment shortly before it began, and sorts those. When the recorder falls behind by
// more than a fixed amount, rounds are skipped; the rings then fill and the kernel counts the loss.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "diagnose/error.h"

struct drain;
struct drain_batch;

// Called on the recorder's thread, from drain_deliver().
struct drain_receiver {
    void (*receive)(void *context, uint32_t cpu, const void *record, size_t size);
    void *context;
};

struct drain_ring {
    // Called on the drain's thread: moves the records up to `until_ns` with drain_batch_add().
    void (*take)(struct drain_ring *ring, uint64_t until_ns, struct drain_batch *batch);
    void (*destroy)(struct drain_ring *ring);
    struct drain_receiver receiver;
};

// The longer the time between samples, the less often it wakes.
struct drain *drain_create(uint64_t interval_ns);
struct error *drain_start(struct drain *drain);
// Also destroys the rings. Nothing is delivered any more.
void drain_destroy(struct drain *drain);

// Takes over the ring.
void drain_add_ring(struct drain *drain, struct drain_ring *ring);

enum drain_wakeup {
    DRAIN_FILLING, // a ring is, so a round starts at once
    DRAIN_NEWS,    // a record has come that should not wait long
};

// Starts a round early whenever this descriptor is woken.
void drain_watch(struct drain *drain, int fd, enum drain_wakeup meaning);

// Room for a record of `size` bytes, aligned to 8, valid until the next call.
void *drain_batch_add(struct drain_batch *batch, const struct drain_ring *ring, uint32_t cpu,
                      uint64_t time_ns, size_t size);

// Readable when there is something to deliver.
int drain_ready_fd(const struct drain *drain);
void drain_deliver(struct drain *drain);

// Delivers everything up to this moment.
void drain_catch_up(struct drain *drain);
