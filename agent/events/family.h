// What differs between CPU families: which event plays which part (its role) in the analyses, and
// the formulas of top-down level 1. Codes are given here, so that the analyses work on a CPU that
// is newer than libpfm's tables.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct role_event {
    const char *role;
    const char *name;
    uint64_t raw_code; // 0 where the name is a generic event or the kernel's
    unsigned pace;     // of a raw code: how often it can occur in 1000 cycles
    unsigned group;    // the events of a ratio are counted at the same times
    const char *description;
};

// The roles of a family's top-down events all start with this.
#define TOPDOWN_ROLE "topdown"

// The total of the event that plays a role, or NaN if there is none.
struct role_counts {
    double (*count)(const void *context, const char *role);
    const void *context;
};

// Shares of the pipeline's slots; NaN where an event is missing or the family has no formula.
struct topdown {
    double retiring, bad_speculation, frontend_bound, backend_bound;
};

struct family {
    const char *name; // as platform.cpu_family
    // Each ends with an empty row, and may be NULL.
    const struct role_event *topdown_events;
    const struct role_event *memory_events;
    struct topdown (*topdown)(const struct family *family, const struct role_counts *counts);
    double slots_per_cycle;
    // Cycles that a flush of the pipeline costs, which the CPU books as stalls of the one end.
    double frontend_flush_cycles, backend_flush_cycles;
    double extra_stalls_per_cycle; // an erratum
};

// Ends with the generic family, which is also the answer for a name that is not known.
extern const struct family families[];
const struct family *family_find(const char *name);

// The family's events one by one, then the generic ones that play a role. NULL past the last.
const struct role_event *family_event_at(const struct family *family, unsigned index);

const struct role_event *family_event_for(const struct family *family, const char *role);

// This family's event that is most like another CPU's, or NULL.
const struct role_event *family_equivalent(const struct family *family, const char *foreign_name);
