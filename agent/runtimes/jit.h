// The compiled code of one process. An address is named by what the process's perf map or jitdump
// said at the time of the sample. If neither knows it yet, it is named once one does.
#pragma once

#include "runtimes/function_sink.h"
#include "runtimes/kind.h"
#include "unwind/unwinder.h"

// Summed over the processes of one runtime.
struct jit_tally {
    uint64_t unnamed_samples, cut_samples;
    bool asked_jvm;
    const char *why_unnamed; // constant words, or NULL
};

struct jit_settings {
    enum runtime_kind kind;
    bool was_adjusted; // we gave it, or an ancestor, the setting that makes it write names
    const struct function_sink *sink;
    struct jit_tally *tally;
};

struct jit;

struct jit *jit_create(struct process *process, const struct jit_settings *settings);

// Names all that can still be named, which may mean waiting for a JVM.
void jit_destroy(struct jit *jit);

// Claims the frames that lie in the process's anonymous code. False if it had to drop callers that
// only seem to be such, because that code keeps no frame pointers.
bool jit_claim_frames(struct jit *jit, uint64_t time_ns, GArray *frames);

void jit_poll(struct jit *jit);
