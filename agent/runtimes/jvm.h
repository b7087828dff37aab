// Asks a HotSpot JVM to write its perf map, as `jcmd PID Compiler.perfmap` does.
//
// A JVM opens its socket when it gets SIGQUIT and finds a trigger file. That signal would end
// another program, and makes a JVM that is not listening print its threads, so it is sent only
// after all that has been ruled out. A thread of the request's own does it, as the JVM's user.
#pragma once

#include "process/process.h"

struct jvm_request;

enum jvm_outcome {
    JVM_WROTE_MAP,
    JVM_NOT_READY, // it may be later
    JVM_REFUSED,
};

struct jvm_request *jvm_request_start(struct process *process);
bool jvm_request_is_done(const struct jvm_request *request);

// Waits, for a few seconds at most, and frees the request. `why` gets constant words for a failure.
enum jvm_outcome jvm_request_finish(struct jvm_request *request, const char **why);

struct jvm_failure {
    enum jvm_outcome outcome;
    const char *why; // NULL if there is none
};

// What speaks against sending the process SIGQUIT.
struct jvm_failure jvm_check_signal(pid_t pid, const struct identity *identity);

// Whether a flag such as "PreserveFramePointer" was switched on: by the command line, by the JVM's
// variables, or by a file that those name.
bool jvm_flag_is_on(pid_t pid, const struct identity *identity, const char *flag);
