// Gives stacks the functions of managed runtimes: names for the code that a JIT compiler made, and
// Python's frames among the native ones. The thread that feeds the processes uses it.
#pragma once

#include "diagnose/diagnosis.h"
#include "runtimes/function_sink.h"
#include "runtimes/kind.h"
#include "unwind/unwinder.h"

struct runtimes;

// `python_map_fd` is the BPF map `python_processes`, borrowed, or -1 for the perf source.
// `adjusted` is what runtime_launch_adjust() gave.
struct runtimes *runtimes_create(struct function_sink sink, int python_map_fd,
                                 enum runtime_kind adjusted);

// Names all that can still be named, which may mean waiting for a JVM, and says what could not be.
// Call it before the processes are destroyed.
void runtimes_destroy(struct runtimes *runtimes, GPtrArray *diagnoses);

// After a fork, exit or load from /proc, or with the address of a new mapping. Python's frames are
// copied only from then on.
void runtimes_note(struct runtimes *runtimes, struct process *process, uint64_t mapped_addr);

// The walk's new frames are valid until the next call.
void runtimes_rewrite(struct runtimes *runtimes, struct process *process, uint64_t time_ns,
                      const struct snapshot *snapshot, struct walk *walk);

// Names what has become known. Call it several times a second.
void runtimes_poll(struct runtimes *runtimes);
