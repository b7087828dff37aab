// Shared libraries that few runs need are loaded on first use, because each one that is linked
// costs every run milliseconds.
//
//   #define ZLIB_FUNCTIONS(X) X(deflate) X(inflate)
//   DEFINE_LIBRARY(zlib, "libz.so.1", ZLIB_FUNCTIONS)
//
// gives `zlib_load()`, which any thread may call, and after it `zlib.deflate(...)`, with the types
// of the library's own header.
#pragma once

#include "diagnose/error.h"

// `names` ends with NULL, and `functions` has a place for each.
struct error *library_load(const char *soname, const char *const *names, void **functions);

#define LIBRARY_FIELD(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name,

#define DEFINE_LIBRARY(table, soname, FUNCTIONS)                           \
    static struct {                                                        \
        FUNCTIONS(LIBRARY_FIELD)                                           \
    } table;                                                               \
    static struct error *table##_load(void)                                \
    {                                                                      \
        static const char *const names[] = {FUNCTIONS(LIBRARY_NAME) NULL}; \
        return library_load(soname, names, (void **)&table);               \
    }
