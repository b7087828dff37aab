// What the options say to record, and which running processes that is.
#pragma once

#include "host/cgroup.h"
#include "options/record_options.h"

enum target_kind { TARGET_COMMAND, TARGET_PIDS, TARGET_NAME, TARGET_CGROUP, TARGET_SYSTEM };

struct target {
    enum target_kind kind;
    char *description;
    GArray *first_pids; // of uint32_t: those found at the start
    const char *name;
    struct cgroup *cgroup;
};

// Fails if there is nothing to attach to.
struct error *target_find(const struct record_options *options, struct target *target);
void target_clear(struct target *target);

// Whether a process can come to belong without being forked by one that does.
bool target_is_open(const struct target *target);

// For an open target: whether this process belongs now, and all that do.
bool target_matches(const struct target *target, uint32_t pid);
GArray *target_scan(const struct target *target);
