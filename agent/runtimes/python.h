// The Python frames of one process: has the BPF program copy them, and puts them in place of the
// native frames of the evaluation loop that ran them.
#pragma once

#include "runtimes/function_sink.h"
#include "runtimes/python_abi.h"
#include "unwind/unwinder.h"

struct python;

// `map_fd` is the BPF map `python_processes`, borrowed.
struct python *python_create(struct process *process, const struct python_process *located,
                             int map_fd, const struct function_sink *sink);
void python_destroy(struct python *python);

// Appends the native frames, with the snapshot's Python frames among them, to an array of frames.
// False if the copy was cut short, and the outer frames are left out.
bool python_interleave(struct python *python, const struct snapshot *snapshot,
                       const struct walk *native, GArray *frames);
