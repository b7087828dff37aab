// Starts a command so that it cannot tell. The process is forked before the recorder changes
// anything about itself or starts a thread, and waits at a gate until sampling is ready.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "diagnose/error.h"

struct launch_settings {
    GPtrArray *words;     // the command
    GPtrArray *env;       // "K=V", on top of our own environment
    const char *cwd;      // NULL for ours
    const char *user;     // NULL for ours
    sigset_t signal_mask; // as we were started
};

struct launch {
    pid_t pid;
    int gate_fd; // -1 once the command runs
    bool has_ended;
    siginfo_t end; // how, once it has
};

struct error *launch_prepare(const struct launch_settings *settings, struct launch *launch);

// Opens the gate, and returns once the command runs. If it cannot, the error is
// CODE_TARGET_EXEC_FAILED and launch_wait() gives 126 or 127.
struct error *launch_release(struct launch *launch);

// Leaves an ended command a zombie, so that its times can still be read.
bool launch_has_ended(struct launch *launch);

// Waits for the end, and gives the status as a shell would. An unreleased command never runs.
int launch_wait(struct launch *launch);
