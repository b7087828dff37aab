#include "profile/openmp.h"

#include "base/pairs.h"
#include "profile/threading_runtimes.h"
#include "profile/utilisation.h"

struct place {
    bool seen, in_runtime;
    uint32_t region;
};

struct totals {
    double work_ns, elapsed_ns, busiest_thread_ns;
    double serial_ns; // as a leaf outside regions
};

struct survey {
    const struct profile *profile;
    struct runtime_index *index;
    struct place *places;  // by stack
    struct totals *totals; // by function
    GHashTable *team;
    struct pairs shares; // (region, thread)
    GArray *share_ns;    // by its id
    double working_outside_ns;
};

static struct place find_place(const struct survey *survey, uint32_t stack)
{
    struct place place = {.seen = true};
    uint32_t callee = 0;
    for (struct climb at = {stack}; climb_next(survey->profile, &at);) {
        const struct runtime_function *known = runtime_function_of(survey->index, at.function);
        place.in_runtime |= known->openmp;
        if (known->openmp && callee)
            place.region = callee;
        callee = known->role == ROLE_WORK ? at.function : 0;
    }
    return place;
}

static void add_sample(const struct sample *sample, void *context)
{
    struct survey *survey = context;
    uint32_t stack = series_stack(sample->series, sample->row);
    struct place *place = &survey->places[stack];
    if (!place->seen)
        *place = find_place(survey, stack);
    if (place->in_runtime)
        g_hash_table_add(survey->team, GUINT_TO_POINTER(sample->thread));
    unsigned busy = utilisation_busy_cpus(survey->profile, sample->row);
    double ns = (double)sample->weight.ns;
    if (!busy)
        return;
    if (!place->region) {
        survey->totals[profile_leaf(survey->profile, stack)->function].serial_ns += ns;
        survey->working_outside_ns += ns / busy;
        return;
    }
    uint32_t id = pairs_intern(&survey->shares, place->region, sample->thread);
    g_array_set_size(survey->share_ns, pairs_next_id(&survey->shares));
    double share_ns = g_array_index(survey->share_ns, double, id) += ns;
    struct totals *totals = &survey->totals[place->region];
    totals->work_ns += ns;
    totals->elapsed_ns += ns / busy;
    totals->busiest_thread_ns = MAX(totals->busiest_thread_ns, share_ns);
}

static int longest_first(const void *left, const void *right)
{
    const struct openmp_region *a = left, *b = right;
    return (a->elapsed_ns < b->elapsed_ns) - (a->elapsed_ns > b->elapsed_ns);
}

static void conclude(const struct survey *survey, const struct selection *selection,
                     struct openmp *openmp)
{
    *openmp = (struct openmp){
        .team = CLAMP(g_hash_table_size(survey->team), 1, utilisation_cpu_limit(survey->profile)),
        .regions = g_array_new(FALSE, FALSE, sizeof(struct openmp_region)),
    };
    double outside_ns =
        (double)utilisation_span_ns(survey->profile, selection->from_ns, selection->to_ns);
    for (uint32_t function = 1; function < survey->profile->functions.count; function++) {
        const struct totals *totals = &survey->totals[function];
        if (totals->serial_ns > survey->totals[openmp->serial_function].serial_ns)
            openmp->serial_function = function;
        if (totals->work_ns == 0)
            continue;
        // Passes shorter than the sampling interval blur the first, and the second is then nearer.
        double elapsed_ns = MAX(totals->elapsed_ns, totals->busiest_thread_ns);
        struct openmp_region region = {
            function, (uint64_t)totals->work_ns, (uint64_t)elapsed_ns,
            (uint64_t)MAX(elapsed_ns - totals->work_ns / openmp->team, 0)};
        g_array_append_val(openmp->regions, region);
        outside_ns -= elapsed_ns;
    }
    // Time in which nothing ran may be serial code that waits, but not if threads were ready to
    // run.
    double delayed_ns =
        utilisation_contention(survey->profile, selection->from_ns, selection->to_ns).delayed_ns;
    double idle_ns = MAX(outside_ns - survey->working_outside_ns, 0);
    openmp->serial_ns = (uint64_t)MAX(outside_ns - MIN(idle_ns, delayed_ns), 0);
    g_array_sort(openmp->regions, longest_first);
}

bool openmp_measure(struct selection *selection, struct openmp *openmp)
{
    const struct profile *profile = selection->profile;
    AUTO_RUNTIME_INDEX index = runtime_index_create(profile);
    bool has_runtime = false;
    for (uint32_t function = 1; !has_runtime && function < profile->functions.count; function++)
        has_runtime = runtime_function_of(index, function)->openmp;
    if (!has_runtime || profile->recording->lacks_time)
        return false;
    g_autofree struct place *places = g_new0(struct place, profile->stacks.count);
    g_autofree struct totals *totals = g_new0(struct totals, profile->functions.count);
    g_autoptr(GHashTable) team = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) share_ns = g_array_new(FALSE, TRUE, sizeof(double));
    struct survey survey = {profile, index, places, totals, team, .share_ns = share_ns};
    pairs_init(&survey.shares, 1);
    selection_walk(selection, add_sample, &survey);
    pairs_deinit(&survey.shares);
    if (share_ns->len)
        conclude(&survey, selection, openmp);
    return share_ns->len > 0;
}
