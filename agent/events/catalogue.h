// Every event name that this machine has, whether or not it works.
#pragma once

#include "events/machine.h"

struct catalogue_entry {
    char *name;
    const char *kind; // as in events/listing.h
    char *description;
};

// Of struct catalogue_entry, which the array owns.
GPtrArray *catalogue_read(const struct machine *machine);

// Up to three names that are close to `name`, as a phrase, or NULL.
char *catalogue_near(const struct machine *machine, const char *name);
