// The doctor's examination: each ability of the machine, and of one process, tried for real.
#pragma once

#include <stdint.h>

#include "base/json.h"

// {"ok", "version", "platform", "rows", "diagnostics"}. A row is {"name", "title", "status" (ok,
// limited or failed), "detail", "fix"}, and each that is not ok is also a diagnosis. `pid` may be
// 0. The log of each trial recording is added to the object `logs`.
json_t *doctor_examine(uint32_t pid, json_t *logs);
