// Why a command could not be run. "No such file or directory" alone may mean the program, its
// interpreter or its loader. The errors are CODE_TARGET_EXEC_FAILED.
#pragma once

#include "diagnose/error.h"
#include "process/process.h"

// In the process that tried, with the command's user, folder and PATH.
struct error *exec_failure_explain(const char *program, int error_number);

// Before execvp(), which would hand a binary that this machine cannot run to the shell as a script.
struct error *exec_refuse_foreign(const char *program);

// The first library that the process needs and never mapped, or NULL. A loader that gives up exits
// with 127, and says why only on the command's own standard error.
struct error *exec_missing_library(const struct process *process);
