// Reads the ring of library/itt_channel.h. The reader's place is its own, out of the target's
// reach.
#pragma once

#include <stdbool.h>

#include "record/tasks/library/itt_channel.h"

struct itt_reader {
    struct itt_channel *shared;
    uint64_t tail;
};

// Copies the next event, unless there is none or it is later than `until_ns`. Its name ends in a
// NUL.
bool itt_reader_take(struct itt_reader *reader, uint64_t until_ns, struct itt_event *event);
bool itt_reader_has_events(const struct itt_reader *reader);

// Events that found the ring full.
uint64_t itt_reader_lost(const struct itt_reader *reader);
