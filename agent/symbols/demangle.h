// From a symbol to what a programmer calls the function: C++, Rust and Fortran names are decoded,
// a compiler's clones take the name of their original, and OpenMP regions that of their parent.
#pragma once

#include <stdbool.h>

struct demangled {
    char *name;      // without parameters
    char *full_name; // tells overloads apart
};

struct demangled demangle(const char *symbol);
void demangled_clear(struct demangled *demangled);

// Whether the symbol is in the C++ or Rust scheme, and so names its scope and its parameters.
bool symbol_is_mangled(const char *symbol);

// A piece that a compiler split off a function, which a call of the function does not begin at.
bool symbol_is_fragment(const char *symbol);
