// What limits the program, in one sentence.
#pragma once

#include "profile/openmp.h"
#include "profile/waits.h"

struct evidence {
    struct selection *cpu;       // of the time event
    const GArray *histogram;     // not empty
    const GPtrArray *waits;      // struct wait_group
    const struct openmp *openmp; // NULL without regions
};

// NULL if there is too little to go on. `limit` gets the cause as one word.
char *finding_of(const struct evidence *evidence, const char **limit);
