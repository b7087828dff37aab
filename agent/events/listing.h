// The events of this machine, for `hotline events` and GET /api/v1/events. Any thread may call it.
#pragma once

#include "base/json.h"

// {"cpu", "rows", "analyses", "diagnostics"}. A row is {"name", "kind", "description", "available",
// "reason"}, where the kind is hardware, cache, software, pmu, vendor or tracepoint, and the reason
// says why it is not available. An analysis is {"name", "summary"}. `search`, which may be NULL,
// holds words that must each occur in the name, kind or description.
json_t *events_list(const char *search);
