#include "profile/subtrees.h"

#include "profile/matching.h"

#define SKIPPED UINT32_MAX

struct subtrees *subtrees_create(struct profile *profile, const GArray *sums)
{
    const struct stack_order *order = stack_order_of(profile);
    const struct keyed_sum *selected = (const struct keyed_sum *)sums->data;
    struct subtrees *subtrees = g_new(struct subtrees, 1);
    *subtrees =
        (struct subtrees){order, g_new0(uint32_t, order->count + 1), g_new(uint32_t, sums->len),
                          g_new(struct sum, sums->len + 1), sums->len};
    for (unsigned i = 0; i < sums->len; i++)
        subtrees->ranks[order->positions[selected[i].key]] = i + 1;
    subtrees->running[0] = (struct sum){0};
    uint32_t rank = 0;
    for (size_t position = 0; position <= order->count; position++) {
        uint32_t place = subtrees->ranks[position];
        subtrees->ranks[position] = rank;
        if (!place)
            continue;
        subtrees->stacks[rank] = selected[place - 1].key;
        subtrees->running[rank + 1] = subtrees->running[rank];
        sum_add(&subtrees->running[++rank], &selected[place - 1].sum);
    }
    return subtrees;
}

void subtrees_destroy(struct subtrees *subtrees)
{
    if (!subtrees)
        return;
    g_free(subtrees->ranks);
    g_free(subtrees->stacks);
    g_free(subtrees->running);
    g_free(subtrees);
}

struct stack_census selection_census(struct selection *selection)
{
    const GArray *sums = selection_sums(selection, BY_STACK);
    const struct stack_order *order = stack_order_of(selection->profile);
    struct stack_census census = {0};
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        if (stack_begins_with(order, stack->key, PROFILE_STACK_TRUNCATED))
            census.truncated += stack->sum.samples;
        else if (stack->key != PROFILE_STACK_UNKNOWN &&
                 !stack_begins_with(order, stack->key, PROFILE_STACK_NO_USER))
            census.whole += stack->sum.samples;
    }
    return census;
}

struct tally {
    const struct selection *selection;
    tally_key *key;
    void *context;
    GArray *rows;
    GHashTable *places;            // key -> its row, plus one
    TABLE(uint32_t) counted_until; // by row: the end of the last run that its total took in
    uint32_t *chain_of;            // by location: where its chain is, plus one
    TABLE(uint32_t) chains;        // for each location its rows, innermost first, then SKIPPED
};

unsigned tally_key_hash(const void *key)
{
    return (GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static const uint32_t *chain_for(struct tally *tally, uint32_t location)
{
    if (tally->chain_of[location])
        return &tally->chains.at[tally->chain_of[location] - 1];
    const struct profile *profile = tally->selection->profile;
    tally->chain_of[location] = tally->chains.count + 1;
    for (uint32_t level = selection_innermost(tally->selection, location);
         level < profile->locations.at[location].depth; level++) {
        struct frame frame = profile_frame(profile, location, level);
        uint64_t key = tally->key(&frame, tally->context);
        if (key == TALLY_SKIP)
            continue;
        unsigned place =
            GPOINTER_TO_UINT(g_hash_table_lookup(tally->places, GSIZE_TO_POINTER(key)));
        if (!place) {
            place = g_array_append_vals(tally->rows, &(struct tally_row){key, frame}, 1)->len;
            g_hash_table_insert(tally->places, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(place));
            TABLE_APPEND(tally->counted_until, 0);
        }
        TABLE_APPEND(tally->chains, place - 1);
    }
    TABLE_APPEND(tally->chains, SKIPPED);
    return &tally->chains.at[tally->chain_of[location] - 1];
}

GArray *selection_tally(struct selection *selection, tally_key *key, void *context)
{
    const struct profile *profile = selection->profile;
    const struct subtrees *subtrees = selection_subtrees(selection);
    const struct stack_order *order = subtrees->order;
    struct tally tally = {selection,
                          key,
                          context,
                          g_array_new(FALSE, FALSE, sizeof(struct tally_row)),
                          g_hash_table_new(tally_key_hash, NULL),
                          .chain_of = g_new0(uint32_t, profile->locations.count)};
    for (uint32_t at = 1; (at = subtrees_next_used(subtrees, at, order->count)) < order->count;
         at++) {
        const uint32_t *chain = chain_for(&tally, profile->stacks.at[order->stacks[at]].location);
        struct tally_row *rows = (struct tally_row *)tally.rows->data;
        uint32_t rank = subtrees->ranks[at];
        if (*chain != SKIPPED && subtrees->ranks[at + 1] > rank)
            subtrees_add(subtrees, rank, rank + 1, &rows[*chain].self);
        const struct sum *before = &subtrees->running[rank];
        const struct sum *after = &subtrees->running[subtrees->ranks[order->ends[at]]];
        for (; *chain != SKIPPED; chain++) {
            if (at < tally.counted_until.at[*chain])
                continue;
            tally.counted_until.at[*chain] = order->ends[at];
            rows[*chain].total += after->value - before->value;
            rows[*chain].total_samples += after->samples - before->samples;
        }
    }
    g_hash_table_unref(tally.places);
    g_free(tally.chain_of);
    TABLE_FREE(tally.counted_until);
    TABLE_FREE(tally.chains);
    return tally.rows;
}

static uint64_t key_if_subject(const struct frame *frame, void *context)
{
    const struct selection *selection = context;
    const struct profile *profile = selection->profile;
    const struct profile_function *function = &profile->functions.at[frame->function];
    bool matches = function_matches(profile, selection->query, frame->function) &&
                   module_matches(profile, selection->query, function->module) &&
                   (file_matches(profile, selection->query, function->file) ||
                    file_matches(profile, selection->query, frame->file));
    return matches ? frame->function : TALLY_SKIP;
}

static uint64_t key_by_function(const struct frame *frame, G_GNUC_UNUSED void *context)
{
    return frame->function;
}

// With no name given, the subject is the hottest function by its own time.
uint32_t selection_subject(struct selection *selection)
{
    bool named = selection->query->function && *selection->query->function;
    g_autoptr(GArray) rows =
        selection_tally(selection, named ? key_if_subject : key_by_function, selection);
    const struct tally_row *best = NULL;
    for (unsigned i = 0; i < rows->len; i++) {
        const struct tally_row *row = &g_array_index(rows, struct tally_row, i);
        bool heavier =
            !best || (named ? row->total > best->total : row->self.value > best->self.value);
        if (heavier && key_if_subject(&row->frame, selection) != TALLY_SKIP)
            best = row;
    }
    return best ? best->frame.function : 0;
}
