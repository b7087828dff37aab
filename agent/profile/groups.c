#include "profile/groups.h"

#include "profile/matching.h"
#include "profile/store.h"
#include "profile/subtrees.h"

struct grouping {
    const struct selection *selection;
    enum group_by group_by;
    // While one group is selected:
    uint32_t key;
    const uint32_t *processes;
};

// A header's lines have a row in each module that holds them. Code with no line info has a row for
// each module under files, and for each function under lines.
static uint32_t source_key(struct profile *profile, const struct profile_line *line, bool by_line)
{
    struct profile_store *store = profile->store;
    uint32_t file =
        pairs_intern(&store->file_keys, profile->functions.at[line->function].module, line->file);
    return by_line ? pairs_intern(&store->line_keys, file, line->file ? line->line : line->function)
                   : file;
}

// In the file's order, so that a key does not depend on what was asked before.
static void give_source_keys(struct profile *profile)
{
    for (size_t *next = &profile->store->keyed_lines; *next < profile->lines.count; ++*next)
        source_key(profile, &profile->lines.at[*next], true);
}

static uint64_t key_of(const struct frame *frame, void *context)
{
    const struct grouping *grouping = context;
    struct profile *profile = grouping->selection->profile;
    uint32_t module = profile->functions.at[frame->function].module;
    if (!module_matches(profile, grouping->selection->query, module))
        return TALLY_SKIP;
    if (grouping->group_by == GROUP_BY_MODULE)
        return module;
    give_source_keys(profile);
    return source_key(profile, &(struct profile_line){frame->function, frame->file, frame->line},
                      grouping->group_by == GROUP_BY_LINE);
}

static unsigned place_of(struct groups *groups, uint64_t key)
{
    for (unsigned i = g_hash_table_size(groups->places); i < groups->rows->len; i++)
        g_hash_table_insert(groups->places,
                            GSIZE_TO_POINTER(g_array_index(groups->rows, struct tally_row, i).key),
                            GUINT_TO_POINTER(i + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(groups->places, GSIZE_TO_POINTER(key)));
}

const struct tally_row *groups_find(struct groups *groups, uint64_t key)
{
    static const struct tally_row zeros;
    unsigned place = place_of(groups, key);
    return place ? &g_array_index(groups->rows, struct tally_row, place - 1) : &zeros;
}

struct tally_row *groups_include(struct groups *groups, const struct tally_row *like)
{
    unsigned place = place_of(groups, like->key);
    if (!place)
        place =
            g_array_append_vals(groups->rows, &(struct tally_row){like->key, like->frame}, 1)->len;
    return &g_array_index(groups->rows, struct tally_row, place - 1);
}

// By thread, the first thread of its process. An exec makes a new one, under its new name.
static uint32_t *first_threads(const struct profile *profile)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint32_t *threads = g_new(uint32_t, profile->threads.count);
    for (size_t i = 0; i < profile->threads.count; i++) {
        g_autofree char *process = g_strdup_printf("%u %s", profile->threads.at[i].pid,
                                                   profile->threads.at[i].process_name);
        void *first = NULL;
        if (!g_hash_table_lookup_extended(firsts, process, NULL, &first))
            g_hash_table_insert(firsts, g_steal_pointer(&process), first = GSIZE_TO_POINTER(i));
        threads[i] = GPOINTER_TO_SIZE(first);
    }
    return threads;
}

static uint32_t row_key(const struct profile *profile, enum group_by group_by,
                        const uint32_t *processes, uint32_t thread_or_cpu)
{
    if (group_by == GROUP_BY_THREAD)
        return profile->threads.at[thread_or_cpu].latest;
    return processes ? processes[thread_or_cpu] : thread_or_cpu;
}

static enum dimension dimension_of(enum group_by group_by)
{
    if (group_by < GROUP_BY_THREAD)
        return BY_STACK;
    return group_by == GROUP_BY_CPU ? BY_CPU : BY_THREAD;
}

static bool is_in_group(uint32_t key, void *context)
{
    const struct grouping *group = context;
    const struct profile *profile = group->selection->profile;
    if (dimension_of(group->group_by) != BY_STACK)
        return row_key(profile, group->group_by, group->processes, key) == group->key;
    uint32_t location = profile->stacks.at[key].location;
    struct frame leaf =
        profile_frame(profile, location, selection_innermost(group->selection, location));
    return (group->group_by == GROUP_BY_FUNCTION ? leaf.function : key_of(&leaf, context)) ==
           group->key;
}

struct selection *groups_select(struct selection *selection, enum group_by group_by, uint32_t key)
{
    g_autofree uint32_t *processes =
        group_by == GROUP_BY_PROCESS ? first_threads(selection->profile) : NULL;
    return selection_narrowed(selection, dimension_of(group_by), is_in_group,
                              &(struct grouping){selection, group_by, key, processes});
}

struct groups *groups_create(struct selection *selection, enum group_by group_by)
{
    struct groups *groups = g_new(struct groups, 1);
    groups->places = g_hash_table_new(tally_key_hash, NULL);
    if (group_by < GROUP_BY_THREAD) {
        groups->rows = selection_tally(selection, group_by == GROUP_BY_FUNCTION ? NULL : key_of,
                                       &(struct grouping){selection, group_by});
        return groups;
    }
    groups->rows = g_array_new(FALSE, FALSE, sizeof(struct tally_row));
    g_autofree uint32_t *processes =
        group_by == GROUP_BY_PROCESS ? first_threads(selection->profile) : NULL;
    const GArray *sums = selection_sums(selection, dimension_of(group_by));
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *part = &g_array_index(sums, struct keyed_sum, i);
        uint32_t key = row_key(selection->profile, group_by, processes, part->key);
        struct tally_row *row = groups_include(groups, &(struct tally_row){key});
        sum_add(&row->self, &part->sum);
        row->total = row->self.value;
        row->total_samples = row->self.samples;
    }
    return groups;
}

void groups_destroy(struct groups *groups)
{
    if (!groups)
        return;
    g_array_unref(groups->rows);
    g_hash_table_unref(groups->places);
    g_free(groups);
}
