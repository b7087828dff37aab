// What the call counter's BPF program and the recorder agree on.
#pragma once

#include <linux/types.h>

#define CALL_COUNTERS 256

// A probe's cookie is the index of its counter, with this added if it traps in every process.
#define COOKIE_EVERYWHERE (1U << 31)

struct call_counter {
    __u64 hits;
    __u64 strangers_hits; // of processes outside the target
    // Which sort of probe counts. Both are in place for a moment, as one replaces the other.
    __u64 is_everywhere;
};
