// Decodes the records of perf_event_open(2), from a live ring or from a file that nobody vouches
// for.
#pragma once

#include <linux/perf_event.h>

#include "capture/record.h"

// `data` is one whole record, aligned to 8, that an event with `attr` wrote. False if it is
// malformed. A sample's `event_id` is left to the caller, who knows the events by `perf_id`.
bool perf_record_decode(const struct perf_event_attr *attr, enum architecture architecture,
                        const void *data, size_t size, struct capture_record *record);

// Where a sample's copy of the user stack begins, at the word that gives its reserved size; 0 if
// the record has none. Only the bytes before that place need to be there.
size_t perf_record_stack_offset(const struct perf_event_attr *attr, const void *data, size_t size);
