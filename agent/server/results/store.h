// The results that are loaded in memory. A profile is lent to one thread at a time, brought up to
// date; threads that want different results do not wait for each other. The least recently used
// are dropped at the memory limit. One alone may pass it, up to a quarter of the machine's memory.
#pragma once

#include "profile/profile.h"
#include "server/results/fileset.h"

struct store;

struct loan {
    struct profile *profile;
    struct store_entry *entry;
};

struct store *store_create(uint64_t limit_bytes);
void store_destroy(struct store *store);

struct error *store_borrow(struct store *store, const struct fileset *files, struct loan *loan);

// Two at once, which may turn out to be one profile.
struct error *store_borrow_both(struct store *store, const struct fileset *first,
                                const struct fileset *second, struct loan *first_loan,
                                struct loan *second_loan);

void store_return(struct loan *loan); // accepts one that is empty

// `AUTO_LOAN struct loan loan = {0};`
#define AUTO_LOAN __attribute__((cleanup(store_return)))

// Drops what has not been used for a while, and what was deleted, whose disk space it would hold.
void store_sweep(struct store *store);

uint64_t store_bytes(struct store *store);
