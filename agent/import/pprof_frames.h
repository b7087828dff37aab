// A pprof profile's locations, with their functions and mappings, as those of a result.
#pragma once

#include "import/importer.h"
#include "pprof.pb-c.h"

struct pprof_frames;

struct pprof_frames *pprof_frames_create(struct import *import, const Pprof__Profile *profile);
void pprof_frames_destroy(struct pprof_frames *frames);

// Fails for a sample that refers to something that the profile lacks.
struct error *pprof_frames_stack(struct pprof_frames *frames, const Pprof__Sample *sample,
                                 uint32_t *stack_id);

// How many of the locations met so far came without a function.
size_t pprof_frames_unnamed(const struct pprof_frames *frames);

// "" for an index outside the table.
static inline const char *pprof_string(const Pprof__Profile *profile, int64_t index)
{
    return (uint64_t)index < profile->n_strings ? profile->strings[index] : "";
}
