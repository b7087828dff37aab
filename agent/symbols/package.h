// Which of the target's packages installed a binary, and so which one has its debug file.
#pragma once

#include "symbols/module.h"

// The command that installs the debug package, or NULL if the package manager does not know the
// binary.
char *package_debug_command(struct module *module, enum package_search search);
