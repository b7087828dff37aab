// A selection's sums under one of the groupings of `group-by`.
#pragma once

#include "profile/selection.h"

// A row's key is the same for every selection of one profile. By function it is the function; by
// module, the module; by thread, its `latest` entry; by process, its first thread; by CPU, the CPU.
// It fits 32 bits, and holds while a result grows.
struct groups {
    GArray *rows; // of struct tally_row
    GHashTable *places;
};

struct groups *groups_create(struct selection *selection, enum group_by group_by);
void groups_destroy(struct groups *groups); // accepts NULL
typedef struct groups groups_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(groups_guard, groups_destroy)
#define AUTO_GROUPS g_autoptr(groups_guard)

// The part of the selection that is the self time of the row with this key.
struct selection *groups_select(struct selection *selection, enum group_by group_by, uint32_t key);

// A row of zeros if there is none.
const struct tally_row *groups_find(struct groups *groups, uint64_t key);

// Adds a row of zeros with this one's key and frame, unless there is one.
struct tally_row *groups_include(struct groups *groups, const struct tally_row *like);
