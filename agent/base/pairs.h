// Gives ids to pairs of numbers, such as (module, address) and (parent, child). The recorder asks
// once for each frame of each sample, so this is open addressing over 4-byte slots, with no
// allocation for an entry.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pair {
    uint64_t value;
    uint32_t owner;
    uint32_t uses; // the caller's; starts as 0
};

struct pairs {
    struct pair *items;
    uint32_t *slots; // an index into `items` plus one, or 0
    uint32_t count;
    uint32_t first_id;
    unsigned slot_bits;
};

void pairs_init(struct pairs *pairs, uint32_t first_id);
void pairs_deinit(struct pairs *pairs);

// `AUTO_PAIRS struct pairs pairs = {0};`
#define AUTO_PAIRS __attribute__((cleanup(pairs_deinit)))

uint32_t pairs_intern(struct pairs *pairs, uint32_t owner, uint64_t value);

static inline uint32_t pairs_next_id(const struct pairs *pairs)
{
    return pairs->first_id + pairs->count;
}

// NULL for an id that this table did not give.
static inline struct pair *pairs_at(const struct pairs *pairs, uint32_t id)
{
    return id - pairs->first_id < pairs->count ? &pairs->items[id - pairs->first_id] : NULL;
}
