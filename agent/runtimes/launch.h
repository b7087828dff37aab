// The settings that a managed runtime needs to give names and whole stacks, for when that runtime
// is itself the launched command.
#pragma once

#include "diagnose/diagnosis.h"
#include "runtimes/kind.h"

// Adds settings to the command's `words` and to `env`, the "K=V" that go on top of our own
// environment, and reports them as a `runtime-adjusted`. `cwd` may be NULL. Gives the runtime whose
// files of names are then our doing, or RUNTIME_OTHER.
enum runtime_kind runtime_launch_adjust(GPtrArray *words, GPtrArray *env, const char *cwd,
                                        GPtrArray *diagnoses);

// The value that the command will see, or NULL.
const char *runtime_launch_variable(const GPtrArray *env, const char *name);

// The file that execvp() will run, with links followed, or NULL. The caller frees it.
char *runtime_launch_executable(const GPtrArray *words, const GPtrArray *env, const char *cwd);
