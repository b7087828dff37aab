// Reads the Python frames of a blocked thread from outside, as the BPF program would copy them.
#pragma once

#include "runtimes/python_abi.h"
#include "unwind/unwinder.h"

// Describes the code whose id is not among the keys of `described`. NULL unless the thread is still
// in the wait that the snapshot shows. The caller frees it.
struct python_sample *python_read_blocked(const struct python_process *process,
                                          GHashTable *described, const struct snapshot *snapshot,
                                          const struct walk *native);
