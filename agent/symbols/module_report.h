// Says what was found for a module and, for what was not, why and how to get it.
#pragma once

#include "symbols/module.h"

// Puts a struct report. A thorough one also asks the target's package manager.
void module_report_put(struct module *module, bool thorough, GByteArray *answer);
