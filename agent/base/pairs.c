#include "base/pairs.h"

#include <glib.h>

#define FIRST_SLOT_BITS 10

static inline uint32_t *find_slot(const struct pairs *pairs, uint32_t owner, uint64_t value)
{
    uint64_t mixed = value * UINT64_C(0x9e3779b97f4a7c15) + owner;
    mixed = (mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    size_t mask = ((size_t)1 << pairs->slot_bits) - 1;
    for (size_t at = mixed >> (64 - pairs->slot_bits);; at = (at + 1) & mask) {
        uint32_t *slot = &pairs->slots[at];
        if (!*slot ||
            (pairs->items[*slot - 1].value == value && pairs->items[*slot - 1].owner == owner))
            return slot;
    }
}

static size_t capacity(const struct pairs *pairs)
{
    return (size_t)1 << (pairs->slot_bits - 1);
}

static void resize(struct pairs *pairs, unsigned slot_bits)
{
    pairs->slot_bits = slot_bits;
    g_free(pairs->slots);
    pairs->items = g_renew(struct pair, pairs->items, capacity(pairs));
    pairs->slots = g_new0(uint32_t, (size_t)1 << slot_bits);
    for (uint32_t i = 0; i < pairs->count; i++)
        *find_slot(pairs, pairs->items[i].owner, pairs->items[i].value) = i + 1;
}

void pairs_init(struct pairs *pairs, uint32_t first_id)
{
    *pairs = (struct pairs){.first_id = first_id};
    resize(pairs, FIRST_SLOT_BITS);
}

void pairs_deinit(struct pairs *pairs)
{
    g_free(pairs->items);
    g_free(pairs->slots);
}

uint32_t pairs_intern(struct pairs *pairs, uint32_t owner, uint64_t value)
{
    uint32_t *slot = find_slot(pairs, owner, value);
    if (G_UNLIKELY(!*slot)) {
        if (pairs->count == capacity(pairs)) {
            resize(pairs, pairs->slot_bits + 1);
            slot = find_slot(pairs, owner, value);
        }
        pairs->items[pairs->count] = (struct pair){.value = value, .owner = owner};
        *slot = ++pairs->count;
    }
    return pairs->first_id + *slot - 1;
}
