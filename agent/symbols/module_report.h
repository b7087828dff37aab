// Says what was found for a module and, for what was not, why and how to get it.
#pragma once

#include "symbols/module.h"

// Puts a struct report.
void module_report_put(struct module *module, enum package_search search, GByteArray *answer);
