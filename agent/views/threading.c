#include "views/threading.h"

#include "base/clock.h"
#include "profile/utilisation.h"
#include "views/finding.h"
#include "views/render.h"
#include "views/reply.h"

#define TOP_WAITS 5
#define TOP_REGIONS 10
#define BAR_WIDTH 30
// Beyond this many bins, text shows one bar for each class.
#define MOST_PRINTED_BINS 10
#define MOST_DEADLOCKS 10

static json_t *histogram_rows(const struct profile *profile, const GArray *wall_ns)
{
    json_t *rows = json_array();
    for (unsigned bin = 0; bin < wall_ns->len; bin++) {
        uint64_t ns = (uint64_t)g_array_index(wall_ns, double, bin);
        if (ns || bin <= utilisation_cpu_limit(profile))
            json_array_append_new(
                rows, json_pack("{s:i, s:o, s:s}", "cpus", bin, "elapsed_s", json_seconds(ns),
                                "class", time_class_names[utilisation_class(profile, bin)]));
    }
    return rows;
}

static json_t *openmp_reply(const struct profile *profile, const struct openmp *openmp)
{
    json_t *regions = json_array();
    for (unsigned i = 0; i < MIN(openmp->regions->len, TOP_REGIONS); i++) {
        const struct openmp_region *region =
            &g_array_index(openmp->regions, struct openmp_region, i);
        json_t *row = json_pack("{s:o, s:o, s:o}", "elapsed_s", json_seconds(region->elapsed_ns),
                                "imbalance_s", json_seconds(region->imbalance_ns), "cpu_s",
                                json_seconds(region->work_ns));
        reply_set_function(row, profile, region->function);
        json_array_append_new(regions, row);
    }
    return json_pack("{s:o, s:i, s:o}", "serial_s", json_seconds(openmp->serial_ns), "threads",
                     openmp->team, "regions", regions);
}

// Locks and storage come first: a server's longest waits are those of its threads with no work.
static json_t *top_waits(const struct profile *profile, const GPtrArray *groups, uint64_t span_ns)
{
    const uint64_t notable_ns = span_ns / 20;
    json_t *rows = json_array();
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < groups->len && json_array_size(rows) < TOP_WAITS; i++) {
            const struct wait_group *group = groups->pdata[i];
            bool holds_up = (group->is_lock || group->is_storage) && group->wait_ns > notable_ns;
            if (holds_up == (pass == 0))
                json_array_append_new(rows, waits_row(profile, group));
        }
    }
    return rows;
}

static char *describe_deadlock(struct profile *profile, const Result__Deadlock *deadlock)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < deadlock->n_thread_ids; i++) {
        const struct profile_thread *thread = &profile->threads.at[deadlock->thread_ids[i]];
        const struct profile_thread *next =
            &profile->threads.at[deadlock->thread_ids[(i + 1) % deadlock->n_thread_ids]];
        uint32_t stack = deadlock->stack_ids[i];
        g_autofree char *object = wait_object_name(profile, deadlock->object_ids[i], stack);
        g_string_append_printf(
            text, "%sthread %u (%s) waits in %s for %s", i ? "; " : "", thread->tid, thread->name,
            profile->functions
                .at[profile_leaf(profile, profile_user_stack(profile, stack))->function]
                .name,
            object);
        if (!g_str_equal(profile->wait_objects.at[deadlock->object_ids[i]].kind, "join"))
            g_string_append_printf(text, ", which thread %u holds", next->tid);
    }
    return g_string_free(text, FALSE);
}

static json_t *deadlock_rows(struct selection *selection, const Result__Deadlock *deadlock)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < deadlock->n_thread_ids; i++) {
        g_autofree char *object =
            wait_object_name(selection->profile, deadlock->object_ids[i], deadlock->stack_ids[i]);
        json_t *row = json_pack("{s:o, s:o}", "object", json_text(object), "frames",
                                reply_stack(selection, deadlock->stack_ids[i]));
        reply_set_thread(row, selection->profile, deadlock->thread_ids[i]);
        json_array_append_new(rows, row);
    }
    return rows;
}

static void summarise_deadlocks(struct selection *selection, json_t *summary)
{
    const GPtrArray *all = profile_records(selection->profile, &result__deadlock__descriptor);
    if (all->len == 0)
        return;
    json_t *deadlocks = json_array();
    for (unsigned i = 0; i < MIN(all->len, MOST_DEADLOCKS); i++)
        json_array_append_new(deadlocks, deadlock_rows(selection, all->pdata[i]));
    g_autofree char *cycle = describe_deadlock(selection->profile, all->pdata[0]);
    g_autofree char *finding = g_strdup_printf("Deadlocked: %s.", cycle);
    json_object_update_new(summary, json_pack("{s:o, s:o, s:s}", "deadlocks", deadlocks, "finding",
                                              json_text(finding), "limit", "deadlock"));
}

static bool is_all_cpu_time(const struct selection *selection)
{
    const struct query *query = selection->query;
    return selection->metric == METRIC_CPU && selection->event == selection->profile->time_event &&
           !selection_filters_rows(selection) && !query->pids && !query->tids &&
           !query->fold_system && !query->fold_inlined;
}

// The histogram and the finding are of the whole target, so only a range of time narrows them.
static void summarise_utilisation(struct selection *selection, const GArray *histogram,
                                  json_t *summary)
{
    struct profile *profile = selection->profile;
    struct query whole = QUERY_DEFAULTS;
    struct selection model = {profile, &whole, .from_ns = selection->from_ns,
                              .to_ns = selection->to_ns};
    // The summary's own selection has its sums already.
    AUTO_SELECTION unfiltered =
        is_all_cpu_time(selection) ? NULL : selection_like(&model, METRIC_CPU, profile->time_event);
    struct selection *cpu = unfiltered ? unfiltered : selection;
    g_autoptr(GPtrArray) groups = wait_groups(cpu);
    struct openmp openmp = {0};
    bool has_regions = openmp_measure(cpu, &openmp);
    g_autoptr(GArray) regions = openmp.regions;
    if (has_regions)
        json_object_set_new(summary, "openmp", openmp_reply(profile, &openmp));
    const char *limit = NULL;
    g_autofree char *finding = finding_of(
        &(struct evidence){cpu, histogram, groups, has_regions ? &openmp : NULL}, &limit);
    if (finding)
        json_object_update_new(
            summary, json_pack("{s:o, s:s}", "finding", json_text(finding), "limit", limit));
}

void threading_summarise(struct selection *selection, json_t *summary)
{
    const struct profile *profile = selection->profile;
    g_autoptr(GArray) histogram =
        utilisation_histogram(profile, selection->from_ns, selection->to_ns);
    json_object_set_new(summary, "histogram", histogram_rows(profile, histogram));
    if (histogram->len)
        summarise_utilisation(selection, histogram, summary);
    summarise_deadlocks(selection, summary);
    if (profile->waits->count) {
        g_autoptr(GPtrArray) groups = wait_groups(selection);
        json_object_set_new(
            summary, "waits",
            top_waits(profile, groups,
                      utilisation_span_ns(profile, selection->from_ns, selection->to_ns)));
    }
}

void threading_diagnose(struct selection *selection, GPtrArray *diagnoses)
{
    const GPtrArray *all = profile_records(selection->profile, &result__deadlock__descriptor);
    for (unsigned i = 0; i < MIN(all->len, MOST_DEADLOCKS); i++) {
        g_autofree char *cycle = describe_deadlock(selection->profile, all->pdata[i]);
        diagnoses_add(diagnoses, CODE_DEADLOCK, SEVERITY_ERROR,
                      "take these locks in one order everywhere; the waits view has the stacks",
                      "These threads can never go on: %s.", cycle);
    }
}

static double elapsed_of(const json_t *bin)
{
    return json_number_value(json_object_get(bin, "elapsed_s"));
}

static json_t *printed_bins(const json_t *bins)
{
    json_t *rows = json_array();
    double total_s = 0;
    size_t count = json_array_size(bins);
    for (size_t i = 0; i < count; i++)
        total_s += elapsed_of(json_array_get(bins, i));
    for (size_t first = 0, end = 0; first < count && total_s > 0; first = end) {
        json_t *class = json_object_get(json_array_get(bins, first), "class");
        double elapsed_s = 0;
        do
            elapsed_s += elapsed_of(json_array_get(bins, end++));
        while (count > MOST_PRINTED_BINS &&
               json_equal(class, json_object_get(json_array_get(bins, end), "class")));
        json_int_t low = json_integer_value(json_object_get(json_array_get(bins, first), "cpus"));
        json_int_t high =
            json_integer_value(json_object_get(json_array_get(bins, end - 1), "cpus"));
        g_autofree char *bar = g_strnfill((size_t)(BAR_WIDTH * elapsed_s / total_s + 0.5), '#');
        json_array_append_new(rows,
                              json_pack("{s:o, s:O, s:f, s:s}", "cpus",
                                        json_sprintf(low == high ? "%lld" : "%lld-%lld", low, high),
                                        "class", class, "elapsed_s", elapsed_s, "bar", bar));
    }
    return rows;
}

static void print_section(const char *title, const json_t *rows, const struct column *columns,
                          unsigned width, GString *out)
{
    if (json_array_size(rows) == 0)
        return;
    g_string_append_printf(out, "\n%s\n", title);
    render_table(rows, columns, width, out);
}

void threading_print(const json_t *summary, unsigned width, GString *out)
{
    static const struct column bin_columns[] = {{"cpus", "CPUs", CELL_TEXT},
                                                {"class", "Use", CELL_TEXT},
                                                {"elapsed_s", "Elapsed", CELL_SECONDS},
                                                {"bar", "", CELL_TEXT, true},
                                                {0}};
    static const struct column region_columns[] = {{"elapsed_s", "Elapsed", CELL_SECONDS},
                                                   {"imbalance_s", "Imbalance", CELL_SECONDS},
                                                   {"cpu_s", "CPU", CELL_SECONDS},
                                                   {"function", "Region", CELL_TEXT},
                                                   {0}};
    g_autoptr(json_t) bins = printed_bins(json_object_get(summary, "histogram"));
    print_section("CPUs at work", bins, bin_columns, width, out);
    print_section("Top waits", json_object_get(summary, "waits"), waits_view.columns, width, out);
    const json_t *openmp = json_object_get(summary, "openmp");
    g_autofree char *title =
        g_strdup_printf("OpenMP regions (serial time: %.3f s)",
                        json_number_value(json_object_get(openmp, "serial_s")));
    print_section(title, json_object_get(openmp, "regions"), region_columns, width, out);
}
