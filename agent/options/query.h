// What a view or an export is asked for. The command line and HTTP fill it from the same table.
#pragma once

#include <stdint.h>

#include "options/options.h"

#define QUERY_UNSET UINT64_MAX

enum metric { METRIC_CPU, METRIC_WAIT, METRIC_WALL };
enum group_by {
    GROUP_BY_FUNCTION,
    GROUP_BY_MODULE,
    GROUP_BY_FILE,
    GROUP_BY_LINE,
    GROUP_BY_THREAD,
    GROUP_BY_PROCESS,
    GROUP_BY_CPU,
};

// By their enums, ending with NULL.
extern const char *const metric_names[];
extern const char *const group_by_names[];

// Start from QUERY_DEFAULTS. Lists and texts are NULL until given.
struct query {
    // Which samples.
    uint64_t from_ns;
    uint64_t to_ns;
    double since_unix_s;
    double until_unix_s;
    GArray *pids; // of uint32_t, like the next two
    GArray *tids;
    GArray *cpus;
    char *task;
    char *module;
    char *function;
    char *file;
    uint64_t line;
    char *search;
    bool self;
    // What is measured, and to which code it is charged.
    char *event;
    int metric;
    bool fold_inlined;
    bool fold_system;
    // The reply's shape.
    int group_by;
    char *sort;
    bool reverse;
    uint64_t limit;
    uint64_t offset;
    GArray *path; // of uint32_t
    uint64_t depth;
    double min_share; // negative until given
    bool inverted;
    char *highlight;
    uint64_t buckets;
    bool no_lanes;
};

#define QUERY_DEFAULTS \
    ((struct query){   \
        .to_ns = QUERY_UNSET, .limit = QUERY_UNSET, .depth = QUERY_UNSET, .min_share = -1})

// Both fill a struct query. Exports take only the first; views take both.
extern const struct option_spec query_filter_table[];
extern const struct option_spec query_shape_table[];

// Sets an option of either table by name, as HTTP gives it.
struct error *query_assign(struct query *query, const char *name, const char *text);

void query_clear(struct query *query);

// `AUTO_QUERY struct query query = QUERY_DEFAULTS;`
#define AUTO_QUERY __attribute__((cleanup(query_clear)))
