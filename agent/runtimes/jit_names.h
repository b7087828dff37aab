// Turns the names that JIT compilers give their code into the ones that programmers gave it, so
// that a function is one row however often and however well it was compiled.
#pragma once

#include "runtimes/function_sink.h"
#include "runtimes/kind.h"

struct managed_function jit_name_parse(enum runtime_kind kind, const char *name);
