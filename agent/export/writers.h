// The formats' writers, and what they share.
#pragma once

#include "export/export.h"

void folded_write(struct selection *selection, FILE *out);
void pprof_write(struct selection *selection, FILE *out);
void speedscope_write(struct selection *selection, FILE *out);
void perf_script_write(struct selection *selection, FILE *out);
void html_write(struct selection *selection, FILE *out);

struct export_row {
    uint64_t time_ns; // of the first sample
    uint64_t value;
    uint64_t samples; // of waits: how many
    uint32_t thread, cpu, stack;
};

// A struct export_row for each thread and stack, in order of first appearance.
GArray *export_sums(struct selection *selection);

// A struct export_row for each sample, in time order.
GArray *export_samples(struct selection *selection);

// "cpu", "wait", "wall" or the event's name.
const char *export_measure(const struct selection *selection);

static inline const struct profile_module *export_module(const struct profile *profile,
                                                         uint32_t function)
{
    return &profile->modules.at[profile->functions.at[function].module];
}

// Where the frames of the location that ends before `end` begin.
static inline size_t export_location_start(const struct frame *frames, size_t end)
{
    size_t start = end - 1;
    while (start > 0 && frames[start].inlined)
        start--;
    return start;
}
