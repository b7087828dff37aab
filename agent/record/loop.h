// The recorder's one loop: delivers records, answers control requests, ends frames, and stops when
// the target, the clock, the file or a signal says so.
#pragma once

#include "record/recording.h"

// Returns when the result is finished. `show` is called a few times a second, and may be NULL.
void loop_run(struct recording *recording, void (*show)(const struct recording *recording));
