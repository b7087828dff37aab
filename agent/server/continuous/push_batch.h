// One request of Pyroscope's push API, in its JSON form: a pprof profile for each service, which is
// the processes of one name in one container.
#pragma once

#include "profile/profile.h"

// `labels` holds NAME=VALUE, which add to or replace our own, and may be NULL. The body is NULL if
// the range has no samples.
struct error *push_batch(struct profile *profile, double since_unix_s, double until_unix_s,
                         const GPtrArray *labels, char **body);
