// Decides what enters a recording: which processes join the target, and which records go on to the
// pipeline.
#pragma once

#include "record/recording.h"

// The capture_sink whose context is a recording.
void intake_receive(void *context, const struct capture_record *record);

// Adds a process that no member forked.
struct error *intake_add_process(struct recording *recording, uint32_t pid);

// Finds the processes that have joined or left an open target, and the CPUs that members have moved
// to.
void intake_refresh(struct recording *recording);
