#include "profile/matching.h"

#include <string.h>

#include "profile/series_index.h"

enum { NAMED = 1, FOUND = 2, IN_MODULE = 4 };

static bool given(const char *text)
{
    return text && *text;
}

// A path is also named by its last parts.
static bool path_matches(const char *path, const char *wanted)
{
    if (!g_str_has_suffix(path, wanted))
        return false;
    size_t before = strlen(path) - strlen(wanted);
    return before == 0 || path[before - 1] == '/';
}

bool module_matches(const struct profile *profile, const struct query *query, uint32_t module)
{
    return !given(query->module) || strcmp(profile->modules.at[module].name, query->module) == 0 ||
           path_matches(profile->modules.at[module].path, query->module);
}

bool file_matches(const struct profile *profile, const struct query *query, uint32_t file)
{
    return !given(query->file) || path_matches(profile->files.at[file], query->file);
}

bool function_matches(const struct profile *profile, const struct query *query, uint32_t function)
{
    return !given(query->function) ||
           strcmp(profile->functions.at[function].name, query->function) == 0 ||
           strcmp(profile->functions.at[function].full_name, query->function) == 0;
}

bool text_matches(const char *text, const char *wanted)
{
    return !wanted || strcasestr(text, wanted);
}

// By location, what its frames match.
static uint8_t *match_locations(const struct profile *profile, const struct query *query)
{
    g_autofree uint8_t *functions = g_malloc(profile->functions.count);
    g_autofree uint8_t *files = g_malloc(profile->files.count);
    g_autofree uint8_t *modules = g_malloc(profile->modules.count);
    for (size_t i = 0; i < profile->functions.count; i++)
        functions[i] = function_matches(profile, query, i) * NAMED |
                       text_matches(profile->functions.at[i].name, query->search) * FOUND;
    for (size_t i = 0; i < profile->files.count; i++)
        files[i] = file_matches(profile, query, i);
    for (size_t i = 0; i < profile->modules.count; i++)
        modules[i] = module_matches(profile, query, i) * IN_MODULE;

    uint8_t *locations = g_malloc(profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.at[i];
        uint32_t first = query->fold_inlined ? location->depth - 1 : 0;
        locations[i] = modules[location->module];
        for (uint32_t level = first; level < (query->self ? first + 1 : location->depth); level++) {
            const struct profile_line *line = &profile->lines.at[location->first_line + level];
            bool in_file = files[line->file] ||
                           (!query->line && files[profile->functions.at[line->function].file] &&
                            given(query->function));
            bool here = in_file && (!query->line || line->line == query->line);
            locations[i] |= functions[line->function] & (here ? NAMED | FOUND : FOUND);
        }
    }
    return locations;
}

uint8_t *match_stacks(const struct profile *profile, const struct query *query, unsigned flags)
{
    unsigned needed = given(query->search) && !(flags & SELECT_SEARCH_ROWS) ? FOUND : 0;
    if (!(flags & SELECT_SUBJECT))
        needed |= (given(query->function) || given(query->file) || query->line) * NAMED |
                  given(query->module) * IN_MODULE;
    if (!needed)
        return NULL;
    g_autofree uint8_t *locations = match_locations(profile, query);
    unsigned inherited = query->self ? 0 : NAMED | FOUND;
    uint8_t *stacks = g_malloc0(profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++)
        stacks[i] = locations[profile->stacks.at[i].location] |
                    (stacks[profile->stacks.at[i].parent] & inherited);
    for (size_t i = 0; i < profile->stacks.count; i++)
        stacks[i] = (stacks[i] & needed) == needed;
    return stacks;
}

static int compare_starts(const void *a, const void *b)
{
    return ORDER(((const struct time_span *)a)->start_ns, ((const struct time_span *)b)->start_ns);
}

static void join_overlaps(GArray *spans)
{
    g_array_sort(spans, compare_starts);
    struct time_span *all = (struct time_span *)spans->data;
    size_t last = 0;
    for (size_t i = 1; i < spans->len; i++) {
        if (all[i].start_ns <= all[last].end_ns)
            all[last].end_ns = MAX(all[last].end_ns, all[i].end_ns);
        else
            all[++last] = all[i];
    }
    g_array_set_size(spans, last + 1);
}

static void spans_free(void *spans)
{
    if (spans)
        g_array_unref(spans);
}

GPtrArray *match_tasks(const struct profile *profile, const char *name)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func(spans_free);
    g_ptr_array_set_size(threads, (int)profile->threads.count);
    for (size_t i = 0; i < profile->tasks.count; i++) {
        const struct profile_task *task = &profile->tasks.at[i];
        if (strcmp(task->name, name) != 0)
            continue;
        if (!threads->pdata[task->thread])
            threads->pdata[task->thread] = g_array_new(FALSE, FALSE, sizeof(struct time_span));
        g_array_append_vals(threads->pdata[task->thread],
                            &(struct time_span){task->start_ns, task->end_ns}, 1);
    }
    for (unsigned i = 0; i < threads->len; i++)
        if (threads->pdata[i])
            join_overlaps(threads->pdata[i]);
    return threads;
}
