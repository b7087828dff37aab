// What a recording takes for granted about the namespaces that it runs in.
#pragma once

#include "diagnose/error.h"

// Fails unless /proc shows this process's own pid namespace, and its clock is the kernel's.
struct error *surroundings_check(void);
