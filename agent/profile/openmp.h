// OpenMP's parallel regions, found in the samples: a region is the program's function that the
// runtime calls.
#pragma once

#include "profile/selection.h"

struct openmp_region {
    uint32_t function;
    uint64_t work_ns;    // CPU time, without spin and overhead
    uint64_t elapsed_ns; // while any thread worked in it
    // How much sooner it would end if all of the team's threads had the same work.
    uint64_t imbalance_ns;
};

struct openmp {
    unsigned team; // threads, up to the number of usable CPUs
    uint64_t serial_ns;
    uint32_t serial_function; // the hottest outside regions, or 0
    GArray *regions;          // struct openmp_region, the longest first
};

// False, with nothing to free, if no region was sampled. The selection is of the time event.
bool openmp_measure(struct selection *selection, struct openmp *openmp);
