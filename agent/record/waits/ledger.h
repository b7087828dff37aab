// Turns what a wait source tells into the result's waits, thread times and deadlocks.
//
// A wait is written when it ends. One that lasts is written in pieces meanwhile, so that it shows
// in a live result and counts if it never ends.
#pragma once

#include "base/clock.h"
#include "capture/wait_source.h"
#include "record/recording.h"

// From this age on a wait is written before it ends, and so needs its site reported.
#define LASTING_NS (500 * NS_PER_MS)

struct ledger;

struct ledger *ledger_create(struct recording *recording);
void ledger_destroy(struct ledger *ledger);

struct wait_sink ledger_sink(struct ledger *ledger);
void ledger_observe(struct ledger *ledger, const struct capture_record *record);

// It begins off, and then ignores its sink. Either way it forgets the threads' clocks.
void ledger_set_on(struct ledger *ledger, bool is_on);

// After the source has reported its threads. During a pause, all that is open is written.
void ledger_flush(struct ledger *ledger, uint64_t now_ns);

uint64_t ledger_row_count(const struct ledger *ledger);
