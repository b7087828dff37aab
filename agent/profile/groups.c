#include "profile/groups.h"

#include "profile/matching.h"
#include "profile/subtrees.h"

struct grouping {
    const struct profile *profile;
    const struct query *query;
    enum group_by group_by;
};

// Code with no line info has a row for each module under files, and for each function under lines.
static uint64_t key_of(const struct frame *frame, void *context)
{
    const struct grouping *grouping = context;
    uint32_t module = grouping->profile->functions.at[frame->function].module;
    uint64_t file = (uint64_t)frame->file << 32;
    // A header's lines may be in several modules.
    if (!module_matches(grouping->profile, grouping->query, module))
        return TALLY_SKIP;
    if (grouping->group_by == GROUP_BY_LINE)
        return file ? file | frame->line : frame->function;
    return file && grouping->group_by == GROUP_BY_FILE ? file : module;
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

struct groups *groups_create(struct selection *selection, enum group_by group_by)
{
    struct groups *groups = g_new(struct groups, 1);
    groups->places = g_hash_table_new(tally_key_hash, NULL);
    if (group_by < GROUP_BY_THREAD) {
        groups->rows =
            selection_tally(selection, group_by == GROUP_BY_FUNCTION ? NULL : key_of,
                            &(struct grouping){selection->profile, selection->query, group_by});
        return groups;
    }
    groups->rows = g_array_new(FALSE, FALSE, sizeof(struct tally_row));
    g_autofree uint32_t *processes =
        group_by == GROUP_BY_PROCESS ? first_threads(selection->profile) : NULL;
    const GArray *sums = selection_sums(selection, group_by == GROUP_BY_CPU ? BY_CPU : BY_THREAD);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *part = &g_array_index(sums, struct keyed_sum, i);
        uint32_t key = group_by == GROUP_BY_THREAD
                           ? selection->profile->threads.at[part->key].latest
                           : part->key;
        struct tally_row *row =
            groups_include(groups, &(struct tally_row){processes ? processes[key] : key});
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
