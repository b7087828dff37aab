// A sorted array of disjoint mappings, each of which holds its binary.
#pragma once

#include "process/process.h"

// A copy of `parent`, or empty if that is NULL. Free it with g_array_unref().
GArray *address_space_create(const GArray *parent);

// Takes over the hold on the mapping's binary, and trims or splits what it overlaps.
const struct mapping *address_space_add(GArray *space, const struct mapping *mapping);
