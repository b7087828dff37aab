// Remembers bytes under a key that says all that they depend on, so that nothing ever goes stale.
// It forgets whatever was not asked for during a whole turn of its memory. Threads may share it.
#pragma once

#include <glib.h>

struct memo;

struct memo *memo_create(size_t limit_bytes);
void memo_destroy(struct memo *memo);

// A new reference, or NULL.
GBytes *memo_find(struct memo *memo, const char *key);
void memo_keep(struct memo *memo, const char *key, GBytes *bytes);
