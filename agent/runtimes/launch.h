// The settings that a managed runtime needs to give names and whole stacks, for when that runtime
// is itself the launched command.
#pragma once

#include "diagnose/diagnosis.h"

// `executable` is the file that will be run. Replaces the vectors, which it may free, and reports
// what it changed as a `runtime-adjusted`. False if it changed nothing.
bool runtime_launch_adjust(const char *executable, GStrv *arguments, GStrv *environment,
                           GPtrArray *diagnoses);
