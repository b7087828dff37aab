// Compares two results, function by function or as one merged flame graph. The reply is `diff` in
// proto/views.schema.json. The query's filters apply to both sides.
#pragma once

#include "views/views.h"

enum diff_view { DIFF_HOTSPOTS, DIFF_FLAME };

// What is compared: the amounts themselves, their shares, or the amounts for each second recorded.
enum diff_scale { DIFF_ABSOLUTE, DIFF_SHARE, DIFF_RATE };

// What is not 0 takes the place of the query's own, for one side.
struct diff_range {
    uint64_t from_ns, to_ns;
    double since_unix_s, until_unix_s;
};

// Zeroed, these are the defaults.
struct diff_options {
    int view;
    int by;
    struct diff_range before, after;
};

extern const struct option_spec diff_option_table[];

// A copy that borrows from `query`, and so is not to be cleared.
struct query diff_side_query(const struct query *query, const struct diff_range *range);

// The two may be one profile.
struct error *diff_run(struct profile *before, struct profile *after,
                       const struct diff_options *options, const struct query *query,
                       json_t **reply);

// For view_render(); it has no `run`.
extern const struct view diff_view;
