// The events that the kernel offers under the same name on every CPU.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct generic_event {
    const char *name;
    const char *alias; // or NULL
    uint32_t type;
    uint64_t config;
    // For hardware, how often it occurs in 1000 cycles of code that provokes it: the period follows
    // from that. For software, the period itself; 0 for a clock.
    unsigned pace;
    const char *description;
    bool kernel_only; // it occurs only in kernel mode
};

// Ends with an empty row. Any thread may call it.
const struct generic_event *generic_events(void);

const struct generic_event *generic_find(const char *name);

// Whether two names are the same but for letter case, and for `-` against `_`.
bool event_names_equal(const char *a, const char *b);
