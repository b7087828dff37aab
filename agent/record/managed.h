// Gives a recording the functions of managed runtimes: names for code that a JIT compiler made, and
// Python's frames among the native ones. Left out altogether by --runtime native.
//
// The thread that uses the writer and the processes uses this too.
#pragma once

#include "record/naming.h"
#include "unwind/unwinder.h"

struct managed;

// `python_map_fd` is the BPF map `python_processes`, borrowed, or -1 for the perf source.
// `adjusted_pid` is the launched command if runtime_launch_adjust() changed it, else 0.
struct managed *managed_create(struct result_writer *writer, struct naming *naming,
                               int python_map_fd, pid_t adjusted_pid);

// Before the processes are destroyed. Accepts NULL.
void managed_destroy(struct managed *managed);

// After a fork, an mmap or a load from /proc, as soon as can be: Python's frames are copied only
// from then on.
void managed_note_process(struct managed *managed, struct process *process);

// Rewrites a walk. A frame whose `location_id` is set is interned, and known to the naming,
// already. The frames are valid until the next call.
void managed_rewrite(struct managed *managed, struct process *process, uint64_t time_ns,
                     const struct snapshot *snapshot, struct walk *walk);

// Names what has become known. Call it about every 50 ms.
void managed_poll(struct managed *managed);

// Before naming_finish(). It may wait a moment for a JVM, and writes the diagnoses.
void managed_finish(struct managed *managed);
