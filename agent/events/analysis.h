// The one table of analyses: what `--analysis` chooses between.
#pragma once

#include <stdbool.h>

#include "diagnose/error.h"

struct analysis {
    const char *name;
    const char *suffix; // of result names: r000hs
    const char *summary;
    bool records_waits;
    // The events that it adds to the one that measures time: see events/family.h. Ends with NULL.
    const char *const *roles;
};

// The first is the default. Ends with an empty row.
extern const struct analysis analyses[];

// In any letter case. NULL gives the default.
struct error *analysis_find(const char *name, const struct analysis **out);
