// A timeline's reply as strips of characters, and as a row for each lane and bucket.
#pragma once

#include "base/json.h"

void timeline_print(const json_t *reply, unsigned width, GString *out);
json_t *timeline_csv_rows(const json_t *reply);
