// The ways from one frame to its caller. Each moves the cursor if it gives STEP_TAKEN, and
// otherwise leaves it where it was.
#pragma once

#include "unwind/cursor.h"

enum step {
    STEP_TAKEN,
    STEP_FAILED,
    STEP_OUT_OF_BYTES,
    STEP_TO_NOWHERE, // the return address is in no mapping
    STEP_TO_ZERO,    // the return address is 0
};

// For a RULE_OFFSETS.
enum step step_by_offsets(struct cursor *cursor, const struct rule *rule);

// By all that the call frame information says.
enum step step_by_evaluation(struct cursor *cursor);

enum step step_over_signal_frame(struct cursor *cursor);
enum step step_by_frame_pointer(struct cursor *cursor);

// For code in no binary.
enum step step_out_of_compiled_code(struct cursor *cursor);

// For a function that has no rule and never returns, as the first of a thread may: succeeds if the
// nearest return address on the stack is a root's.
enum step step_to_nearby_root(struct cursor *cursor);
