// A thread that calls one function at a steady pace.
#pragma once

#include <stdint.h>

struct ticker;

// The first call comes one interval from now. Calls that a slow one displaced are not made up.
struct ticker *ticker_start(const char *name, uint64_t interval_ns, void (*tick)(void *context),
                            void *context);

// Brings the next call forward.
void ticker_wake(struct ticker *ticker);

// Waits for a call that is under way, and frees the ticker. Accepts NULL.
void ticker_stop(struct ticker *ticker);
