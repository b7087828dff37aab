#include "profile/selection.h"

#include "base/clock.h"
#include "profile/matching.h"
#include "profile/series_index.h"
#include "profile/store.h"
#include "profile/subtrees.h"
#include "profile/utilisation.h"

// One series of a selection. Wall time has two.
struct part {
    struct series *series;
    uint8_t *slot_mask;
    uint8_t *narrow_mask;
    struct row_filter filter;
};

struct selection_state {
    uint8_t *thread_mask;
    uint8_t *cpu_mask;
    GPtrArray *task_spans;
    struct part parts[2];
    size_t part_count;
    GArray *sums[DIMENSION_COUNT];
    struct subtrees *subtrees;
    struct sum total;
    bool has_total;
};

void selection_destroy(struct selection *selection)
{
    if (!selection)
        return;
    struct selection_state *state = selection->state;
    g_free(state->thread_mask);
    g_free(state->cpu_mask);
    g_clear_pointer(&state->task_spans, g_ptr_array_unref);
    for (size_t i = 0; i < state->part_count; i++) {
        g_free(state->parts[i].slot_mask);
        g_free(state->parts[i].narrow_mask);
    }
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        g_clear_pointer(&state->sums[dimension], g_array_unref);
    subtrees_destroy(state->subtrees);
    g_free(state);
    g_free(selection);
}

static GHashTable *set_of(const GArray *ids)
{
    GHashTable *set = ids ? g_hash_table_new(NULL, NULL) : NULL;
    for (unsigned i = 0; ids && i < ids->len; i++)
        g_hash_table_add(set, GUINT_TO_POINTER(g_array_index(ids, uint32_t, i)));
    return set;
}

// NULL if every thread passes, which keeps the quick ways of summing open.
static uint8_t *match_threads(const struct profile *profile, const struct query *query)
{
    g_autoptr(GHashTable) pids = set_of(query->pids);
    g_autoptr(GHashTable) tids = set_of(query->tids);
    if (!pids && !tids)
        return NULL;
    g_autofree uint8_t *mask = g_malloc(profile->threads.count);
    bool all = profile->threads.count > 1;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.at[i];
        mask[i] = (!pids || g_hash_table_contains(pids, GUINT_TO_POINTER(thread->pid))) &&
                  (!tids || g_hash_table_contains(tids, GUINT_TO_POINTER(thread->tid)));
        all = all && (mask[i] || i == 0);
    }
    return all ? NULL : g_steal_pointer(&mask);
}

static uint8_t *match_cpus(const GArray *cpus)
{
    uint8_t *mask = cpus ? g_malloc0(UINT16_MAX + 1) : NULL;
    for (unsigned i = 0; cpus && i < cpus->len; i++)
        mask[MIN(g_array_index(cpus, uint32_t, i), UINT16_MAX)] = true;
    return mask;
}

static uint32_t charged_stack(const struct selection *selection, uint32_t stack)
{
    return selection->query->fold_system ? profile_user_stack(selection->profile, stack) : stack;
}

// A series knows its stacks by their slots.
static uint32_t selected_key(const struct selection *selection, const struct part *part,
                             enum dimension dimension, size_t series_key)
{
    return dimension == BY_STACK ? charged_stack(selection, part->series->stacks.at[series_key])
                                 : series_key;
}

static void add_part(struct selection *selection, struct series *series, const uint8_t *stack_mask)
{
    struct selection_state *state = selection->state;
    struct part *part = &state->parts[state->part_count++];
    part->series = series;
    part->slot_mask = stack_mask ? g_malloc(series->stacks.count + 1) : NULL;
    for (size_t slot = 0; stack_mask && slot < series->stacks.count; slot++)
        part->slot_mask[slot] = stack_mask[charged_stack(selection, series->stacks.at[slot])];
    part->filter = (struct row_filter){
        .from_ns = selection->from_ns,
        .to_ns = selection->to_ns,
        .masks = {[BY_STACK] = part->slot_mask,
                  [BY_THREAD] = state->thread_mask,
                  [BY_CPU] = state->cpu_mask},
        .spans = state->task_spans ? (GArray **)state->task_spans->pdata : NULL,
    };
}

struct selection *selection_like(const struct selection *selection, enum metric metric,
                                 uint32_t event)
{
    struct profile *profile = selection->profile;
    const struct query *query = selection->query;
    struct selection *like = g_memdup2(selection, sizeof *selection);
    like->metric = metric;
    like->event = metric == METRIC_WAIT ? 0 : event;
    like->timed = metric != METRIC_CPU || profile->events.at[event].measures_time;
    like->state = g_new0(struct selection_state, 1);
    like->state->thread_mask = match_threads(profile, query);
    like->state->cpu_mask = match_cpus(query->cpus);
    like->state->task_spans =
        query->task && *query->task ? match_tasks(profile, query->task) : NULL;
    g_autofree uint8_t *stack_mask = match_stacks(profile, query, like->flags);
    if (metric != METRIC_WAIT)
        add_part(like, profile->events.at[event].samples, stack_mask);
    // A wait is on no CPU.
    if (metric != METRIC_CPU && !query->cpus)
        add_part(like, profile->waits, stack_mask);
    return like;
}

struct selection *selection_narrowed(const struct selection *selection, enum dimension dimension,
                                     bool (*keeps)(uint32_t key, void *context), void *context)
{
    struct selection *narrow = selection_like(selection, selection->metric, selection->event);
    for (size_t i = 0; i < narrow->state->part_count; i++) {
        struct part *part = &narrow->state->parts[i];
        const uint8_t *wider = part->filter.masks[dimension];
        size_t count = series_key_count(part->series, dimension);
        part->filter.masks[dimension] = part->narrow_mask = g_malloc(count + 1);
        for (size_t key = 0; key < count; key++)
            part->narrow_mask[key] = (!wider || wider[key]) &&
                                     keeps(selected_key(narrow, part, dimension, key), context);
    }
    return narrow;
}

// The first event that has samples, so that a silent one does not hide the rest.
static uint32_t default_event(const struct profile *profile)
{
    uint32_t first = 0;
    for (size_t i = 1; i < profile->events.count; i++) {
        if (profile->events.at[i].samples->count)
            return i;
        if (!first && profile->events.at[i].sampled)
            first = i;
    }
    return first;
}

static struct error *choose_event(const struct profile *profile, const struct query *query,
                                  uint32_t *event)
{
    *event = query->metric == METRIC_WALL ? profile->time_event : default_event(profile);
    if (!query->event || !*query->event)
        return NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    for (*event = 1; *event < profile->events.count; ++*event) {
        const struct profile_event *each = &profile->events.at[*event];
        if (!each->sampled)
            continue;
        if (g_ascii_strcasecmp(each->name, query->event) != 0)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", each->name);
        else if (query->metric == METRIC_WALL && !each->measures_time)
            return error_new(CODE_USAGE, "leave out the event or the metric",
                             "%s is not time, so waits cannot be added to it", each->name);
        else
            return NULL;
    }
    return error_with_fix(error_new(CODE_EVENT_UNKNOWN, NULL, "%s has no samples of an event '%s'",
                                    profile->id, query->event),
                          "choose from: %s; or record again with -e %s", names->str, query->event);
}

static uint64_t ns_since_start(const struct profile *profile, double unix_s)
{
    double ns = unix_s * NS_PER_S - (double)profile->recording->started_unix_ns;
    return (uint64_t)CLAMP(ns, 0, 0x1p62);
}

static void classify(struct profile *profile)
{
    if (profile->store->classified_generation == profile->generation)
        return;
    profile->store->classified_generation = profile->generation;
    series_reclassified(profile->events.at[profile->time_event].samples,
                        utilisation_update(profile));
}

struct error *selection_create(struct profile *profile, const struct query *query, unsigned flags,
                               struct selection **out)
{
    if (query->from_ns > query->to_ns ||
        (query->until_unix_s > 0 && query->since_unix_s > query->until_unix_s))
        return error_new(CODE_USAGE, "give the earlier time first",
                         "the range of time ends before it begins");
    if (query->min_share > 1)
        return error_new(CODE_USAGE, "give a share from 0 to 1, such as 0.01", "min-share is %g",
                         query->min_share);
    struct selection model = {profile, query, flags, .from_ns = query->from_ns,
                              .to_ns = query->to_ns};
    if (query->since_unix_s > 0)
        model.from_ns = MAX(model.from_ns, ns_since_start(profile, query->since_unix_s));
    if (query->until_unix_s > 0)
        model.to_ns = MIN(model.to_ns, ns_since_start(profile, query->until_unix_s));
    model.to_ns = MAX(model.to_ns, model.from_ns);
    uint32_t event = 0;
    TRY(choose_event(profile, query, &event));
    classify(profile);
    *out = selection_like(&model, query->metric, event);
    return NULL;
}

bool selection_has_thread(const struct selection *selection, uint32_t thread)
{
    return !selection->state->thread_mask || selection->state->thread_mask[thread];
}

bool selection_has_living_thread(const struct selection *selection, uint32_t thread)
{
    const struct profile_thread *life = &selection->profile->threads.at[thread];
    return selection_has_thread(selection, thread) && life->latest == thread &&
           life->born_ns < selection->to_ns &&
           (!life->end_ns || life->end_ns >= selection->from_ns);
}

bool selection_is_whole(const struct selection *selection)
{
    return !selection_filters_rows(selection) && !selection->state->thread_mask &&
           !selection->from_ns && selection->to_ns >= selection->profile->elapsed_ns;
}

bool selection_filters_rows(const struct selection *selection)
{
    const struct selection_state *state = selection->state;
    return state->cpu_mask || state->task_spans || state->parts[0].slot_mask;
}

// Sums all of the part's keys at the end of `sums`, then closes the gaps. `places` tells by key
// where it already is there, plus one.
static void add_part_sums(struct selection *selection, struct part *part, enum dimension dimension,
                          GArray *sums, uint32_t *places)
{
    size_t kept = sums->len;
    size_t count = series_key_count(part->series, dimension);
    if (!count)
        return;
    struct keyed_sum *all = (struct keyed_sum *)g_array_set_size(sums, kept + count)->data;
    struct keyed_sum *dense = all + kept;
    series_sum(part->series, dimension, &part->filter, dense);
    for (size_t i = 0; i < count; i++) {
        if (!dense[i].sum.samples)
            continue;
        uint32_t key = selected_key(selection, part, dimension, i);
        if (places && places[key]) {
            sum_add(&all[places[key] - 1].sum, &dense[i].sum);
            continue;
        }
        all[kept++] = (struct keyed_sum){key, dense[i].sum};
        if (places)
            places[key] = kept;
    }
    g_array_set_size(sums, kept);
}

const GArray *selection_sums(struct selection *selection, enum dimension dimension)
{
    struct selection_state *state = selection->state;
    if (state->sums[dimension])
        return state->sums[dimension];
    const struct profile *profile = selection->profile;
    const size_t key_counts[] = {[BY_STACK] = profile->stacks.count,
                                 [BY_THREAD] = profile->threads.count,
                                 [BY_CPU] = UINT16_MAX + 1};
    bool keys_repeat = state->part_count > 1 || selection->query->fold_system;
    g_autofree uint32_t *places = keys_repeat ? g_new0(uint32_t, key_counts[dimension]) : NULL;
    size_t most = state->part_count ? series_key_count(state->parts[0].series, dimension) : 0;
    state->sums[dimension] = g_array_sized_new(FALSE, TRUE, sizeof(struct keyed_sum), most);
    for (size_t i = 0; i < state->part_count; i++)
        add_part_sums(selection, &state->parts[i], dimension, state->sums[dimension], places);
    return state->sums[dimension];
}

const struct sum *selection_total(struct selection *selection)
{
    struct selection_state *state = selection->state;
    if (state->has_total)
        return &state->total;
    bool by_stack = !state->sums[BY_THREAD] && (state->sums[BY_STACK] || state->parts[0].slot_mask);
    const GArray *sums = selection_sums(selection, by_stack ? BY_STACK : BY_THREAD);
    for (unsigned i = 0; i < sums->len; i++)
        sum_add(&state->total, &g_array_index(sums, struct keyed_sum, i).sum);
    state->has_total = true;
    return &state->total;
}

static const char *leaf_name(const struct profile *profile, size_t stack)
{
    uint32_t line = profile->locations.at[profile->stacks.at[stack].location].first_line;
    return profile->functions.at[profile->lines.at[line].function].name;
}

// Imported folded lines have their process as a first frame, and the name of a built-in root
// second.
static uint8_t root_named_second(const struct profile *profile, size_t stack)
{
    uint32_t parent = profile->stacks.at[stack].parent;
    if (!profile->recording->lacks_threads || !parent || profile->stacks.at[parent].parent)
        return 0;
    for (unsigned root = PROFILE_STACK_TRUNCATED; root <= PROFILE_STACK_NO_USER; root++)
        if (g_str_equal(leaf_name(profile, stack), leaf_name(profile, root)))
            return root;
    return 0;
}

struct stack_census selection_census(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    // By stack, the built-in one that it begins with, or 0.
    g_autofree uint8_t *roots = g_malloc(profile->stacks.count);
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        roots[stack] =
            stack <= PROFILE_STACK_UNKNOWN ? stack : roots[profile->stacks.at[stack].parent];
        if (!roots[stack])
            roots[stack] = root_named_second(profile, stack);
    }
    const GArray *sums = selection_sums(selection, BY_STACK);
    uint64_t samples[PROFILE_STACK_UNKNOWN + 1] = {0};
    for (unsigned i = 0; i < sums->len; i++)
        samples[roots[g_array_index(sums, struct keyed_sum, i).key]] +=
            g_array_index(sums, struct keyed_sum, i).sum.samples;
    return (struct stack_census){samples[0], samples[PROFILE_STACK_TRUNCATED]};
}

const struct subtrees *selection_subtrees(struct selection *selection)
{
    struct selection_state *state = selection->state;
    if (!state->subtrees)
        state->subtrees = subtrees_create(selection->profile, selection_sums(selection, BY_STACK));
    return state->subtrees;
}

struct walk {
    const struct selection *selection;
    void (*visit)(const struct sample *sample, void *context);
    void *context;
};

static void visit_charged(struct sample *sample, void *context)
{
    const struct walk *walk = context;
    sample->stack = charged_stack(walk->selection, sample->stack);
    walk->visit(sample, walk->context);
}

void selection_walk(struct selection *selection,
                    void (*visit)(const struct sample *sample, void *context), void *context)
{
    struct walk walk = {selection, visit, context};
    for (size_t i = 0; i < selection->state->part_count; i++)
        series_walk(selection->state->parts[i].series, &selection->state->parts[i].filter,
                    visit_charged, &walk);
}

void selection_frames(const struct selection *selection, uint32_t stack, GArray *frames)
{
    const struct profile *profile = selection->profile;
    size_t count = 0;
    for (uint32_t at = stack; at; at = profile->stacks.at[at].parent)
        count += selection->query->fold_inlined ? 1 : profile_location_of(profile, at)->depth;
    g_array_set_size(frames, count);
    for (uint32_t at = stack; at; at = profile->stacks.at[at].parent) {
        uint32_t location = profile->stacks.at[at].location;
        for (uint32_t level = selection_innermost(selection, location);
             level < profile->locations.at[location].depth; level++)
            g_array_index(frames, struct frame, --count) = profile_frame(profile, location, level);
    }
}
