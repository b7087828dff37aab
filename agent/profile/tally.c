// Self and total figures, in one pass over the stack tree in depth-first order.
#include "profile/matching.h"
#include "profile/subtrees.h"

#define SKIPPED UINT32_MAX

// Kept apart from the rows, which are large and needed only for self time.
struct running_total {
    uint64_t value;
    uint64_t samples;
    uint32_t counted_until; // the end of the last run that it took in
};

struct tally {
    const struct selection *selection;
    tally_key *key;
    void *context;
    GArray *rows;
    TABLE(struct running_total) totals; // by row
    // By function, its row; with a `key`, by location, where its chain is. Each plus one.
    uint32_t *known;
    GHashTable *places;     // key -> its row, plus one
    TABLE(uint32_t) chains; // for each location its rows, innermost first, then SKIPPED
};

unsigned tally_key_hash(const void *key)
{
    return (GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

// Gives the row plus one.
static uint32_t add_row(struct tally *tally, uint64_t key, struct frame frame)
{
    TABLE_APPEND(tally->totals, {0});
    return g_array_append_vals(tally->rows, &(struct tally_row){key, frame}, 1)->len;
}

static const uint32_t *chain_by_key(struct tally *tally, const struct placed_stack *placed)
{
    if (tally->known[placed->location])
        return &tally->chains.at[tally->known[placed->location] - 1];
    tally->known[placed->location] = tally->chains.count + 1;
    for (uint32_t level = placed_innermost(tally->selection, placed); level < placed->depth;
         level++) {
        struct frame frame = profile_frame(tally->selection->profile, placed->location, level);
        uint64_t key = tally->key(&frame, tally->context);
        if (key == TALLY_SKIP)
            continue;
        uint32_t place =
            GPOINTER_TO_UINT(g_hash_table_lookup(tally->places, GSIZE_TO_POINTER(key)));
        if (!place) {
            place = add_row(tally, key, frame);
            g_hash_table_insert(tally->places, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(place));
        }
        TABLE_APPEND(tally->chains, place - 1);
    }
    TABLE_APPEND(tally->chains, SKIPPED);
    return &tally->chains.at[tally->known[placed->location] - 1];
}

static const uint32_t *chain_by_function(struct tally *tally, const struct placed_stack *placed,
                                         uint32_t *chain)
{
    const struct profile *profile = tally->selection->profile;
    uint32_t *next = chain;
    for (uint32_t level = placed_innermost(tally->selection, placed); level < placed->depth;
         level++) {
        uint32_t function = placed_function(profile, placed, level);
        if (!tally->known[function])
            tally->known[function] =
                add_row(tally, function, profile_frame(profile, placed->location, level));
        *next++ = tally->known[function] - 1;
    }
    *next = SKIPPED;
    return chain;
}

static void count_position(struct tally *tally, const struct subtrees *subtrees, uint32_t at)
{
    const struct stack_order *order = subtrees->order;
    uint32_t room[LONGEST_INLINE_CHAIN + 1];
    const uint32_t *chain = tally->key ? chain_by_key(tally, &order->placed[at])
                                       : chain_by_function(tally, &order->placed[at], room);
    uint32_t rank = subtrees->ranks[at];
    if (*chain != SKIPPED && subtrees->ranks[at + 1] > rank)
        subtrees_add(subtrees, rank, rank + 1,
                     &g_array_index(tally->rows, struct tally_row, *chain).self);
    const struct running_sum *before = &subtrees->running[rank];
    const struct running_sum *after = &subtrees->running[subtrees->ranks[order->ends[at]]];
    for (; *chain != SKIPPED; chain++) {
        struct running_total *total = &tally->totals.at[*chain];
        if (at >= total->counted_until)
            *total = (struct running_total){total->value + after->value - before->value,
                                            total->samples + after->samples - before->samples,
                                            order->ends[at]};
    }
}

GArray *selection_tally(struct selection *selection, tally_key *key, void *context)
{
    const struct profile *profile = selection->profile;
    const struct subtrees *subtrees = selection_subtrees(selection);
    size_t count = subtrees->order->count;
    struct tally tally = {
        selection,
        key,
        context,
        g_array_sized_new(FALSE, FALSE, sizeof(struct tally_row),
                          key ? 0 : profile->functions.count),
        .known = g_new0(uint32_t, key ? profile->locations.count : profile->functions.count),
        .places = g_hash_table_new(tally_key_hash, NULL)};
    for (uint32_t at = 1; (at = subtrees_next_used(subtrees, at, count)) < count; at++)
        count_position(&tally, subtrees, at);
    for (unsigned i = 0; i < tally.rows->len; i++) {
        g_array_index(tally.rows, struct tally_row, i).total = tally.totals.at[i].value;
        g_array_index(tally.rows, struct tally_row, i).total_samples = tally.totals.at[i].samples;
    }
    g_hash_table_unref(tally.places);
    g_free(tally.known);
    TABLE_FREE(tally.totals);
    TABLE_FREE(tally.chains);
    return tally.rows;
}

static bool is_subject(const struct selection *selection, const struct frame *frame)
{
    const struct profile *profile = selection->profile;
    const struct profile_function *function = &profile->functions.at[frame->function];
    return function_matches(profile, selection->query, frame->function) &&
           module_matches(profile, selection->query, function->module) &&
           (file_matches(profile, selection->query, function->file) ||
            file_matches(profile, selection->query, frame->file));
}

// With no name given, the subject is the hottest function by its own time.
uint32_t selection_subject(struct selection *selection)
{
    bool named = selection->query->function && *selection->query->function;
    g_autoptr(GArray) rows = selection_tally(selection, NULL, NULL);
    const struct tally_row *best = NULL;
    for (unsigned i = 0; i < rows->len; i++) {
        const struct tally_row *row = &g_array_index(rows, struct tally_row, i);
        bool heavier =
            !best || (named ? row->total > best->total : row->self.value > best->self.value);
        if (heavier && is_subject(selection, &row->frame))
            best = row;
    }
    return best ? best->frame.function : 0;
}
