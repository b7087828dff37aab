// Links a file into the executable. The path is looked up below the build folder and the project's
// root; name the file as a prerequisite of the object in a makefile.
#pragma once

#include <stddef.h>

// Defines `name`, followed by a NUL that EMBEDDED_SIZE(name) does not count.
#define EMBED_FILE(name, path)                                                           \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name \
            "_end:\n.byte 0\n.popsection");                                              \
    extern const char name[] __attribute__((visibility("hidden"))),                      \
        name##_end[] __attribute__((visibility("hidden")))

#define EMBEDDED_SIZE(name) ((size_t)(name##_end - (name)))
