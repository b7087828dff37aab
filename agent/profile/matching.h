// Which functions, stacks and moments a query's names stand for.
#pragma once

#include "options/query.h"
#include "profile/profile.h"

// Each holds when the query does not name one.
bool module_matches(const struct profile *profile, const struct query *query, uint32_t module);
bool file_matches(const struct profile *profile, const struct query *query, uint32_t file);
bool function_matches(const struct profile *profile, const struct query *query, uint32_t function);

// For `search` and `highlight`: in any letter case. Holds for NULL.
bool text_matches(const char *text, const char *wanted);

// By stack, whether it passes the query's filters on code under these enum selection_flags.
// NULL when there are none.
uint8_t *match_stacks(const struct profile *profile, const struct query *query, unsigned flags);

// By thread, the spans of the tasks of this name, as a row_filter takes them.
GPtrArray *match_tasks(const struct profile *profile, const char *name);
