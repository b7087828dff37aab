// Puts the kernel's records from a perf.data in time order, and plays them to the pipeline that a
// live recording uses.
#pragma once

#include "import/importer.h"
#include "import/perf_header.h"

struct perf_replay;

// Borrows both. The header may still grow.
struct perf_replay *perf_replay_create(struct import *import, struct perf_header *header);
void perf_replay_destroy(struct perf_replay *replay);

// Copies one whole record. One that is malformed is counted, and passed over.
void perf_replay_add(struct perf_replay *replay, const void *data, size_t size);

// perf has read every CPU's ring once more, so nothing older than the round before can follow.
void perf_replay_end_round(struct perf_replay *replay);

// Plays the rest, waits for the names, and sets the import's totals.
void perf_replay_finish(struct perf_replay *replay);
