// The architecture is a value, not a build setting, because imported recordings bring their own.
#pragma once

#include <stddef.h>

enum architecture { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64, ARCHITECTURE_UNSUPPORTED };

#if defined(__x86_64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_AARCH64
#endif
