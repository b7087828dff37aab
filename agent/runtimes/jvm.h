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

// Whether it was started with an option such as "+PreserveFramePointer": on its command line, in
// its environment, or in a file that its command line names.
bool jvm_has_option(pid_t pid, const struct identity *identity, const char *option);
