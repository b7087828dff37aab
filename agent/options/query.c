#include "options/query.h"

#define FIELD(name) offsetof(struct query, name)

const char *const metric_names[] = {"cpu", "wait", "wall", NULL};
const char *const group_by_names[] = {"function", "module",  "file", "line",
                                      "thread",   "process", "cpu",  NULL};

const struct option_spec query_filter_table[] = {
    {"from", 0, OPTION_DURATION, FIELD(from_ns), "T", "only from this long after the start",
     .remote = true},
    {"to", 0, OPTION_DURATION, FIELD(to_ns), "T", "only up to this long after the start",
     .remote = true},
    {"since", 0, OPTION_NUMBER, FIELD(since_unix_s), "UNIX",
     "only from this time, in seconds since 1970", .remote = true},
    {"until", 0, OPTION_NUMBER, FIELD(until_unix_s), "UNIX",
     "only up to this time, in seconds since 1970", .remote = true},
    {"pid", 0, OPTION_IDS, FIELD(pids), "PID[,PID]", "only these processes", .remote = true},
    {"tid", 0, OPTION_IDS, FIELD(tids), "TID[,TID]", "only these threads", .remote = true},
    {"cpu", 0, OPTION_IDS, FIELD(cpus), "CPU[,CPU]", "only samples on these CPUs", .remote = true},
    {"task", 0, OPTION_TEXT, FIELD(task), "NAME", "only inside the program's tasks of this name",
     .remote = true},
    {"module", 0, OPTION_TEXT, FIELD(module), "NAME", "only time in this module's own code",
     .remote = true},
    {"function", 0, OPTION_TEXT, FIELD(function), "NAME", "only stacks through this function",
     .remote = true},
    {"file", 0, OPTION_TEXT, FIELD(file), "PATH", "only stacks through this source file",
     .remote = true},
    {"line", 0, OPTION_COUNT, FIELD(line), "N", "only stacks through this line of it",
     .remote = true},
    {"search", 0, OPTION_TEXT, FIELD(search), "TEXT", "only functions with this text in their name",
     .remote = true},
    {"self", 0, OPTION_FLAG, FIELD(self), NULL, "match function, file and search at the leaf only",
     .remote = true},
    {"event", 0, OPTION_TEXT, FIELD(event), "NAME", "the event to show (default: the first)",
     .remote = true},
    {"metric", 0, OPTION_CHOICE, FIELD(metric), "METRIC", "time on a CPU, off it, or both",
     metric_names, .remote = true},
    {"fold-inlined", 0, OPTION_FLAG, FIELD(fold_inlined), NULL,
     "charge inlined functions to their callers", .remote = true},
    {"fold-system", 0, OPTION_FLAG, FIELD(fold_system), NULL,
     "charge system libraries and the kernel to callers", .remote = true},
    {0},
};

const struct option_spec query_shape_table[] = {
    {"group-by", 0, OPTION_CHOICE, FIELD(group_by), "WHAT",
     "what a row, or a tree's top level, stands for", group_by_names, .remote = true},
    {"sort", 0, OPTION_TEXT, FIELD(sort), "FIELD", "order rows by this field, such as total_s",
     .remote = true},
    {"reverse", 0, OPTION_FLAG, FIELD(reverse), NULL, "smallest first, or names from Z to A",
     .remote = true},
    {"limit", 0, OPTION_COUNT, FIELD(limit), "N", "at most this many rows; 0 for all",
     .remote = true},
    {"offset", 0, OPTION_COUNT, FIELD(offset), "N", "skip this many rows", .remote = true},
    {"path", 0, OPTION_IDS, FIELD(path), "ID[,ID]", "open a tree at the node with these ids",
     .remote = true},
    {"depth", 0, OPTION_COUNT, FIELD(depth), "N", "at most this many levels of a tree; 0 for all",
     .remote = true},
    {"min-share", 0, OPTION_NUMBER, FIELD(min_share), "SHARE",
     "prune tree nodes below this share, from 0 to 1", .remote = true},
    {"inverted", 0, OPTION_FLAG, FIELD(inverted), NULL,
     "flame, stacks: start from the leaves; callers: callers only", .remote = true},
    {"highlight", 0, OPTION_TEXT, FIELD(highlight), "TEXT",
     "flame: mark these functions and give their share", .remote = true},
    {"buckets", 0, OPTION_COUNT, FIELD(buckets), "N", "timeline: how many steps", .positive = true,
     .remote = true},
    {"no-lanes", 0, OPTION_FLAG, FIELD(no_lanes), NULL, "timeline: only the total of all threads",
     .remote = true},
    {0},
};

struct error *query_assign(struct query *query, const char *name, const char *text)
{
    const struct option_set sets[] = {{query_filter_table, query}, {query_shape_table, query}, {0}};
    for (const struct option_set *set = sets; set->table; set++) {
        const struct option_spec *spec = options_find(set->table, name);
        if (spec)
            return option_assign(spec, query, text || spec->type == OPTION_FLAG ? text : "");
    }
    return options_unknown(sets, name);
}

void query_clear(struct query *query)
{
    options_clear(query_filter_table, query);
    options_clear(query_shape_table, query);
}
