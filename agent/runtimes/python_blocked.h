// Reads the Python frames of a blocked thread from outside, as the BPF program would copy them.
#pragma once

#include "runtimes/python_abi.h"
#include "unwind/unwinder.h"

// The interpreter's thread states by the kernel's id, from one pass over its list. Begins as zeros.
struct python_threads {
    GHashTable *by_id;
    uint64_t next_pass_ns;
};

// Describes the code whose id is not among the keys of `described`. NULL unless the thread is still
// in the wait that the snapshot shows. The caller frees it.
struct python_sample *python_read_blocked(const struct python_process *process,
                                          struct python_threads *threads, GHashTable *described,
                                          const struct snapshot *snapshot,
                                          const struct walk *native);
