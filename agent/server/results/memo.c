#include "server/results/memo.h"

#include <string.h>

#include "server/locked.h"

#define ENTRY_OVERHEAD 128

// When the young half is full it becomes the old half. What is found there is made young again.
struct memo {
    size_t half_bytes;
    GMutex lock;
    GHashTable *young;
    GHashTable *old;
    size_t young_bytes;
};

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

struct memo *memo_create(size_t limit_bytes)
{
    struct memo *memo = g_new(struct memo, 1);
    *memo = (struct memo){.half_bytes = limit_bytes / 2, .young = table_new(), .old = table_new()};
    return memo;
}

void memo_destroy(struct memo *memo)
{
    g_hash_table_unref(memo->young);
    g_hash_table_unref(memo->old);
    g_free(memo);
}

static void add(struct memo *memo, const char *key, GBytes *bytes)
{
    size_t size = g_bytes_get_size(bytes) + strlen(key) + ENTRY_OVERHEAD;
    if (size > memo->half_bytes)
        return;
    if (memo->young_bytes + size > memo->half_bytes) {
        g_hash_table_unref(memo->old);
        memo->old = memo->young;
        memo->young = table_new();
        memo->young_bytes = 0;
    }
    memo->young_bytes += size;
    g_hash_table_insert(memo->young, g_strdup(key), g_bytes_ref(bytes));
}

GBytes *memo_find(struct memo *memo, const char *key)
{
    LOCKED(&memo->lock);
    GBytes *young = g_hash_table_lookup(memo->young, key);
    GBytes *found = young ? young : g_hash_table_lookup(memo->old, key);
    if (!found)
        return NULL;
    g_bytes_ref(found);
    if (!young)
        add(memo, key, found);
    return found;
}

void memo_keep(struct memo *memo, const char *key, GBytes *bytes)
{
    LOCKED(&memo->lock);
    add(memo, key, bytes);
}
