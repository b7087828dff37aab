// A recording's changes of state, and the frames that tell of them.
#pragma once

#include "record/recording.h"

// Starts the clock. The recording is then paused, for no time yet.
void progress_begin(struct recording *recording);

// Each of these is in the file when it returns, and does nothing if it is already so.
void progress_pause(struct recording *recording);
void progress_resume(struct recording *recording);
void progress_mark(struct recording *recording, const char *text);
void progress_finish(struct recording *recording, const char *stop_reason);

// Sampling starts at once; nothing is written.
void progress_switch_on(struct recording *recording);

// Writes the state as it is, and waits until it is in the file.
void progress_announce(struct recording *recording);

// Ends a frame.
void progress_write_frame(struct recording *recording);

// The totals now. Its text is borrowed.
Result__Status progress_status(const struct recording *recording);
