// Sets a recording up, and takes it down again. loop.h runs it in between.
#pragma once

#include "record/recording.h"

// Call it before any thread starts: it forks the command, and takes over the signals
// (signals.h). On success the target is being sampled and the result exists. On failure no result
// is left. Either way, follow it with recorder_close().
struct error *recorder_open(const struct record_options *options, struct recording *recording);

// Releases everything but the launched command, which the caller waits for.
void recorder_close(struct recording *recording);
