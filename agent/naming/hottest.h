#pragma once

#include "naming/naming.h"

struct hot_function {
    uint32_t module_id;
    struct binary *binary; // borrowed
    struct named_address function;
    uint64_t samples; // in its own code
};

// The native functions with a symbol that have at least this share of the native samples so far,
// the hottest first, as an array of struct hot_function that frees its names. Waits for the
// symbols.
GArray *naming_hottest_functions(struct naming *naming, double least_share);
