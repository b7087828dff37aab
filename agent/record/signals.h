// The recorder's signals. A thread of their own takes them, so that they interrupt no system call,
// and so that a recorder that is stuck on its output can still be ended.
//
// The first SIGINT, SIGTERM or SIGHUP asks for the recording to be finished. A further SIGTERM ends
// the process where it stands, as does a further SIGINT unless there is a command for it to be
// meant for. A SIGTSTP stops it, as it always does.
#pragma once

#include <signal.h>

#include "diagnose/error.h"

// Before any thread starts. `previous` gets the mask as it was.
void signals_block(bool launches, sigset_t *previous);

// Starts the thread. Fails if a signal has already asked for the end; signals_unblock() then lets
// that one take its course.
struct error *signals_watch(void);
void signals_unblock(void);

// Called on that thread before the process is stopped or ended.
void signals_on_leaving(void (*tidy_terminal)(void));

// Readable when a child has changed or the end was asked for.
int signals_fd(void);

// Whether the end was asked for since the last call.
bool signals_take(void);

// From now on any SIGTERM ends the process, also one that has come and was not taken.
void signals_yield_to_terminate(void);
