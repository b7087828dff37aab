// What the parts of the call counter share.
#pragma once

#include "capture/calls.h"
#include "record/recording.h"

// One function's entry. Its index is its counter's.
struct counted {
    char *name;
    struct binary *binary; // held
    uint32_t module_id;
    uint64_t elf_addr;
    uint64_t hit_ns;
    uint64_t start_ns, end_ns; // it has no end while it is counted
    uint64_t calls, seen_count;
    GHashTable *pids; // a set of those with a probe
    bool is_automatic, has_failed;
};

struct calls {
    struct call_probes *probes;
    GPtrArray *patterns;   // of char *
    GHashTable *unmatched; // a set of those
    GHashTable *searched;  // a set of module ids
    GArray *counted;       // struct counted
    GPtrArray *programs;   // of a launch
    char *library_path;
    unsigned attachments;
    bool was_late, hit_limit;
    bool spares_strangers; // no probe is in every process any more

    bool is_automatic;
    GArray *candidates; // struct hot_function, once chosen
};

// NULL if it is counted already, or there is no counter left.
struct counted *calls_add_function(struct calls *calls, uint32_t module_id, struct binary *binary,
                                   const struct named_address *function);
// Puts a probe of each counted function in every living process that has the function.
void calls_probe_living(struct calls *calls, struct recording *recording);
// Takes in the calls since the last time, or with `!count` passes over them.
void calls_take_counts(struct calls *calls, bool count);

// For `auto`: adds the next hot function, and drops any that costs too much.
void calls_step_automatic(struct calls *calls, struct recording *recording);

// Says what was counted, what it cost, and what could not be counted.
void calls_diagnose(const struct calls *calls, struct recording *recording, uint64_t now_ns);
