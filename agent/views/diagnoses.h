// The recorder stores facts; what they mean for a reader is worked out here, for every view alike.
#pragma once

#include "diagnose/diagnosis.h"
#include "profile/selection.h"

// Of the recording as a whole, whatever the filters.
void diagnose_recording(struct profile *profile, GPtrArray *diagnoses);

// Of the selected stacks, and of the modules that matter in them.
void diagnose_code(struct selection *selection, GPtrArray *diagnoses);

// What the result lacks for this query, and why the selection, or else the view, is empty.
void diagnose_selection(struct selection *selection, bool view_is_empty, GPtrArray *diagnoses);

// The part of diagnose_recording() that is about the target: why it gave few samples, how it ended.
void diagnose_target(struct profile *profile, GPtrArray *diagnoses);

uint64_t profile_sample_count(const struct profile *profile);

// For a view that needs what an imported format does not hold, such as "threads".
void diagnose_lack(const struct profile *profile, const char *what, GPtrArray *diagnoses);
