// How many CPUs the target kept busy when each sample was taken, against how many it may use.
//
// A sample stands for the CPU time around it, so the samples near it tell how many threads ran at
// once. Those that spin or manage threads do no work, and are not counted. Whether more threads
// wanted a CPU than there are comes from the scheduler's accounts.
#pragma once

#include "profile/profile.h"

// By enum time_class.
extern const char *const time_class_names[];

// Sets the classes of the time event's samples, and gives the first row that may have changed.
size_t utilisation_update(struct profile *profile);
void utilisation_destroy(struct utilisation *utilisation); // accepts NULL

// The whole number of CPUs that the target may keep busy; at least 1.
unsigned utilisation_cpu_limit(const struct profile *profile);

// Of a moment at which this many threads work, or want to.
enum time_class utilisation_class(const struct profile *profile, unsigned threads);

// How many CPUs worked during a row of the time event; 0 if the row itself did no work.
unsigned utilisation_busy_cpus(const struct profile *profile, size_t row);

// What the scheduler's accounts say of the intervals that lie within a range, in nanoseconds.
struct contention {
    double lost_ns;    // thread time spent ready to run while a usable CPU ran something else
    double delayed_ns; // how long the thread that queued most did so
};
struct contention utilisation_contention(const struct profile *profile, uint64_t from_ns,
                                         uint64_t to_ns);

// The unpaused time within a range.
uint64_t utilisation_span_ns(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);

// That time in nanoseconds, as doubles, by the number of threads working, from 0 to at least the
// limit. Empty if the result does not tell when its samples were taken.
GArray *utilisation_histogram(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);
