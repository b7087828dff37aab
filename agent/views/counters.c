// Events' totals, and the metrics that follow from them: for the whole, and for each function.
#include "views/counters_parts.h"

#include <math.h>

#include "base/clock.h"
#include "views/reply.h"

#define DEFAULT_FUNCTIONS 20

static json_t *json_count(double count)
{
    return isnan(count) ? json_null() : json_integer((json_int_t)MIN(round(count), 9e18));
}

static double selected_cpu_s(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const Result__Status *status = &profile->status;
    uint64_t ns = status->user_ns + (profile->recording->kernel_hidden ? 0 : status->system_ns);
    if (ns && counters_cover_all(selection))
        return seconds_from_ns(ns);
    if (!profile->time_event)
        return NAN;
    AUTO_SELECTION time = selection_like(selection, METRIC_CPU, profile->time_event);
    return seconds_from_ns(selection_total(time)->value);
}

static void add_row(json_t *rows, const char *name, const struct event_total *total,
                    uint64_t period, double cpu_s)
{
    json_array_append_new(rows,
                          json_pack("{so so so so sb sI so}", "event", json_text(name), "count",
                                    json_count(total->count), "per_s",
                                    json_real(total->count / cpu_s) ?: json_null(), "counted_share",
                                    json_real(total->counted_share) ?: json_null(), "estimated",
                                    total->estimated, "samples", (json_int_t)total->samples,
                                    "period", period ? json_count((double)period) : json_null()));
}

// What the kernel accounts anyway, for a recording that has no event for it.
static void add_accounted_rows(json_t *rows, const struct profile *profile, double cpu_s)
{
    struct event_total total = {.counted_share = 1};
    const GPtrArray *usages = profile_records(profile, &result__usage__descriptor);
    uint64_t before = 0;
    for (unsigned i = 0; i < usages->len; i++) {
        // Where several results are read as one, each counts from 0 again.
        uint64_t faults = ((Result__Usage *)usages->pdata[i])->page_faults;
        total.count += (double)(faults - (faults < before ? 0 : before));
        before = faults;
    }
    if (usages->len && !counters_event_for(profile, "page-faults"))
        add_row(rows, "page-faults", &total, 0, cpu_s);
    const GPtrArray *times = profile_records(profile, &result__thread_times__descriptor);
    total.count = 0;
    for (unsigned i = 0; i < times->len; i++) {
        const Result__ThreadTimes *record = times->pdata[i];
        for (size_t k = 0; k < record->n_switches; k++)
            total.count += (double)record->switches[k];
    }
    if (times->len && !counters_event_for(profile, "context-switches"))
        add_row(rows, "context-switches", &total, 0, cpu_s);
}

static char *why_absent(const struct derived_metric *metric, const struct event_counts *counts,
                        const struct event_total *totals)
{
    const struct profile *profile = counts->profile;
    const struct family *family = counters_family(profile);
    struct role_counts by_role = counters_by_role(counts);
    const char *role = metric_missing_role(metric, family, &by_role);
    uint32_t id = role ? counters_event_for(profile, role) : 0;
    if (id)
        return g_strdup_printf(totals[id].starved ? "%s never had a counter"
                                                  : "%s has too few samples here",
                               profile->events.at[id].name);
    const GPtrArray *stored = profile_records(profile, &result__diagnosis__descriptor);
    for (unsigned i = 0; g_strcmp0(role, "page-faults") != 0 && i < stored->len; i++)
        if (g_str_equal(((Result__Diagnosis *)stored->pdata[i])->code, code_name(CODE_NO_PMU)))
            return g_strdup("the machine had no hardware counters");
    if (!metric->numerator && !family->topdown)
        return g_strdup("no top-down formula is known for this CPU");
    if (!role || g_str_equal(role, CPU_SECONDS_ROLE))
        return g_strdup_printf("there are no %s to divide by", metric->denominator ?: "slots");
    if (!g_str_equal(profile->recording->analysis, metric->analysis))
        return g_strdup_printf("not recorded: use --analysis %s", metric->analysis);
    const struct role_event *event = family_event_for(family, role);
    return g_strdup_printf("this CPU could not count %s", event ? event->name : role);
}

static json_t *list_metrics(const struct event_counts *counts, const struct event_total *totals,
                            bool with_absent)
{
    json_t *rows = json_array();
    struct role_counts by_role = counters_by_role(counts);
    for (const struct derived_metric *metric = derived_metrics; metric->name; metric++) {
        double value = metric_value(metric, counters_family(counts->profile), &by_role);
        if (isnan(value) && !with_absent)
            continue;
        g_autofree char *reason = isnan(value) ? why_absent(metric, counts, totals) : NULL;
        json_array_append_new(rows,
                              json_pack("{ss ss so ss sb ss so}", "name", metric->name, "title",
                                        metric->title, "value", json_real(value) ?: json_null(),
                                        "unit", metric->unit, "poor", metric_is_poor(metric, value),
                                        "meaning", metric->meaning, "reason", json_text(reason)));
    }
    return rows;
}

static void set_totals(struct selection *selection, json_t *reply, bool with_absent)
{
    const struct profile *profile = selection->profile;
    g_autofree struct event_total *totals = counters_totals(selection);
    g_autofree double *values = g_new0(double, profile->events.count);
    struct event_counts counts = {profile, values, selected_cpu_s(selection)};
    json_t *rows = json_array();
    for (uint32_t id = 1; id < profile->events.count; id++) {
        const struct profile_event *event = &profile->events.at[id];
        values[id] = totals[id].count;
        counts.few_samples_matter |=
            totals[id].estimated && (event->hardware || !event->measures_time);
        add_row(rows, event->name, &totals[id], event->period, counts.cpu_s);
    }
    if (counters_cover_all(selection))
        add_accounted_rows(rows, profile, counts.cpu_s);
    json_object_set_new(reply, "rows", rows);
    json_object_set_new(reply, "metrics", list_metrics(&counts, totals, with_absent));
}

void counters_summarise(struct selection *selection, json_t *summary)
{
    json_t *counters = json_object();
    set_totals(selection, counters, false);
    json_object_set_new(summary, "counters", counters);
}

void counters_extend_row(struct selection *selection, json_t *row)
{
    const struct profile *profile = selection->profile;
    const json_t *events = json_object_get(row, "events");
    if (json_object_size(events) < 2)
        return;
    g_autofree double *values = g_new0(double, profile->events.count);
    for (uint32_t id = 1; id < profile->events.count; id++) {
        const struct profile_event *event = &profile->events.at[id];
        // An event with no sample anywhere may never have had a counter.
        values[id] =
            event->samples->count ? json_number_value(json_object_get(events, event->name)) : NAN;
    }
    // A function's time is worked out from its cycles, so rates by the second would say nothing.
    struct event_counts counts = {profile, values, NAN, true};
    struct role_counts by_role = counters_by_role(&counts);
    json_t *metrics = json_object();
    json_t *poor = json_array();
    for (const struct derived_metric *metric = derived_metrics; metric->name; metric++) {
        double value = metric_value(metric, counters_family(profile), &by_role);
        if (isnan(value))
            continue;
        json_object_set_new(metrics, metric->name, json_real(value));
        if (metric_is_poor(metric, value))
            json_array_append_new(poor, json_string(metric->name));
    }
    json_object_set_new(row, "metrics", metrics);
    json_object_set_new(row, "poor", poor);
}

static uint64_t function_key(const struct frame *frame, G_GNUC_UNUSED void *context)
{
    return frame->function;
}

static int by_falling_self(const void *left, const void *right)
{
    const struct tally_row *a = left, *b = right;
    if (a->self.value != b->self.value)
        return a->self.value < b->self.value ? 1 : -1;
    return (a->key > b->key) - (a->key < b->key);
}

// `by_function` leads from a function's id to its row.
static void add_event_to_rows(struct selection *selection, uint32_t id, GHashTable *by_function)
{
    const char *name = selection->profile->events.at[id].name;
    GHashTableIter all;
    g_hash_table_iter_init(&all, by_function);
    for (json_t *row; g_hash_table_iter_next(&all, NULL, (void **)&row);)
        json_object_set_new(json_object_get(row, "events"), name, json_integer(0));
    AUTO_SELECTION part = selection_like(selection, METRIC_CPU, id);
    g_autoptr(GArray) tally = selection_tally(part, function_key, NULL);
    for (unsigned i = 0; i < tally->len; i++) {
        const struct tally_row *each = &g_array_index(tally, struct tally_row, i);
        json_t *row = g_hash_table_lookup(by_function, GSIZE_TO_POINTER(each->key));
        if (row)
            json_object_set_new(json_object_get(row, "events"), name,
                                json_count((double)each->self.events));
    }
}

static json_t *list_functions(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint64_t limit = selection->query->limit;
    limit = limit == QUERY_UNSET ? DEFAULT_FUNCTIONS : limit ?: UINT64_MAX;
    g_autoptr(GArray) tally = selection_tally(selection, function_key, NULL);
    g_array_sort(tally, by_falling_self);
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    json_t *rows = json_array();
    for (unsigned i = 0; i < MIN(tally->len, limit); i++) {
        const struct tally_row *each = &g_array_index(tally, struct tally_row, i);
        if (!each->self.value)
            break;
        json_t *row =
            json_pack("{so sI s{} s{} s[]}", "self_s",
                      selection->timed ? json_seconds(each->self.value) : json_null(), "samples",
                      (json_int_t)each->self.samples, "events", "metrics", "poor");
        reply_set_function(row, profile, each->key);
        g_hash_table_insert(by_function, GSIZE_TO_POINTER(each->key), row);
        json_array_append_new(rows, row);
    }
    for (uint32_t id = 1; id < profile->events.count; id++)
        if (profile->events.at[id].sampled)
            add_event_to_rows(selection, id, by_function);
    for (size_t i = 0; i < json_array_size(rows); i++)
        counters_extend_row(selection, json_array_get(rows, i));
    return rows;
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    set_totals(selection, reply, true);
    json_object_set_new(reply, "functions", list_functions(selection));
    json_object_set_new(reply, "series", counters_series(selection));
    json_object_set_new(reply, "loads", counters_loads(selection));
    const struct profile *profile = selection->profile;
    if (g_str_equal(profile->recording->analysis, "memory") &&
        !counters_event_for(profile, "loads"))
        diagnoses_add(
            diagnoses, CODE_EVENT_UNSUPPORTED, SEVERITY_INFO,
            "record on bare metal with an Intel CPU (PEBS) or, as root, an AMD one (IBS)",
            "There are no load latencies: this machine could not sample loads precisely.");
    return NULL;
}

const struct view counters_view = {
    .name = "counters",
    .summary = "totals of events, and CPI, miss rates and top-down",
    .run = run,
    .print = counters_print_view,
};
