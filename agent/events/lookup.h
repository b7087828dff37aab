// Finds what an event's bare name means here, in each of the places where names come from.
#pragma once

#include "events/request.h"

struct error *lookup_name(const struct machine *machine, const char *name, struct request *request);

// For PMU/TERMS/.
struct error *lookup_terms(const struct machine *machine, const char *pmu, const char *terms,
                           struct request *request);
