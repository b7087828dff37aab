// Tells whether a binary holds a CPython interpreter, and where that keeps its state.
#pragma once

#include "process/process.h"
#include "runtimes/python_abi.h"

enum python_support { PYTHON_ABSENT, PYTHON_UNSUPPORTED, PYTHON_SUPPORTED };

struct python_build {
    enum python_support support;
    struct python_process process; // with ELF addresses
};

struct python_build python_build_of(const struct binary *binary);

// The build as a process has mapped it.
struct python_process python_build_locate(const struct python_build *build,
                                          const struct process *process,
                                          const struct mapping *mapping);
