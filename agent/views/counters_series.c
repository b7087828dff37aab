// Metrics over time, and the latency of loads.
#include "views/counters_parts.h"

#include <linux/perf_event.h>
#include <math.h>

#include "base/clock.h"
#include "views/reply.h"

#define DEFAULT_BUCKETS 60
#define MOST_BUCKETS 2000
#define SHORTEST_BUCKET_NS (100 * NS_PER_MS)

struct buckets {
    uint64_t from_ns, width_ns;
    size_t count;
    size_t event_count;
    double *events; // for each bucket, by event id
    double *cpu_s;
    uint32_t event;
    bool is_time;
};

static void add_sample(const struct sample *sample, void *context)
{
    struct buckets *buckets = context;
    size_t index =
        MIN((sample->time_ns - buckets->from_ns) / buckets->width_ns, buckets->count - 1);
    buckets->events[index * buckets->event_count + buckets->event] += (double)sample->weight.events;
    if (buckets->is_time)
        buckets->cpu_s[index] += seconds_from_ns(sample->weight.ns);
}

static void fill_buckets(struct selection *selection, struct buckets *buckets)
{
    const struct profile *profile = selection->profile;
    for (uint32_t id = 1; id < profile->events.count; id++) {
        for (size_t i = 0; !profile->events.at[id].samples->count && i < buckets->count; i++)
            buckets->events[i * buckets->event_count + id] = NAN;
        buckets->event = id;
        buckets->is_time = id == profile->time_event;
        AUTO_SELECTION part = selection_like(selection, METRIC_CPU, id);
        selection_walk(part, add_sample, buckets);
    }
}

static void set_metric(json_t *metrics, const struct derived_metric *metric,
                       const struct profile *profile, const struct buckets *buckets)
{
    g_autoptr(json_t) values = json_array();
    bool has_any = false;
    for (size_t i = 0; i < buckets->count; i++) {
        struct event_counts counts = {profile, &buckets->events[i * buckets->event_count],
                                      buckets->cpu_s[i], true};
        struct role_counts by_role = counters_by_role(&counts);
        double value = metric_value(metric, counters_family(profile), &by_role);
        has_any |= !isnan(value);
        json_array_append_new(values, json_real(value) ?: json_null());
    }
    if (has_any)
        json_object_set(metrics, metric->name, values);
}

struct usage_cursor {
    const GPtrArray *records;
    unsigned next;
    uint64_t peak_bytes; // among the records passed since it was last cleared
};

// Moves on to a moment, and gives the page faults up to it.
static double advance(struct usage_cursor *cursor, uint64_t time_ns)
{
    static const Result__Usage at_start = RESULT__USAGE__INIT;
    Result__Usage *const *records = (Result__Usage *const *)cursor->records->pdata;
    for (; cursor->next < cursor->records->len && records[cursor->next]->time_ns <= time_ns;
         cursor->next++)
        cursor->peak_bytes = MAX(cursor->peak_bytes, records[cursor->next]->resident_bytes);
    const Result__Usage *before = cursor->next ? records[cursor->next - 1] : &at_start;
    if (cursor->next == cursor->records->len)
        return (double)before->page_faults;
    const Result__Usage *after = records[cursor->next];
    double part = (double)(time_ns - before->time_ns) / (double)(after->time_ns - before->time_ns);
    return (double)before->page_faults +
           part * ((double)after->page_faults - (double)before->page_faults);
}

static void set_usage(json_t *metrics, const struct profile *profile, const struct buckets *buckets)
{
    struct usage_cursor cursor = {profile_records(profile, &result__usage__descriptor)};
    if (!cursor.records->len)
        return;
    json_t *resident = json_array();
    json_t *fault_rates = json_array();
    double faults = advance(&cursor, buckets->from_ns);
    double bytes = NAN;
    for (size_t i = 1; i <= buckets->count; i++) {
        double faults_before = faults;
        cursor.peak_bytes = 0;
        faults = advance(&cursor, buckets->from_ns + i * buckets->width_ns);
        bytes = cursor.peak_bytes ? (double)cursor.peak_bytes : bytes;
        json_array_append_new(resident, json_real(bytes) ?: json_null());
        json_array_append_new(fault_rates, json_real(round(MAX(0, faults - faults_before) /
                                                           seconds_from_ns(buckets->width_ns))));
    }
    json_object_set_new(metrics, "resident_bytes", resident);
    json_object_set_new(metrics, "page_faults_per_s", fault_rates);
}

json_t *counters_series(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint64_t to_ns = MIN(selection->to_ns, profile->elapsed_ns);
    json_t *times = json_array();
    json_t *metrics = json_object();
    json_t *series = json_pack("{so so}", "time_s", times, "metrics", metrics);
    if (profile->recording->lacks_time || to_ns <= selection->from_ns)
        return series;
    uint64_t span_ns = to_ns - selection->from_ns;
    size_t count = MIN(selection->query->buckets ?: DEFAULT_BUCKETS, MOST_BUCKETS);
    count = CLAMP(span_ns / SHORTEST_BUCKET_NS, 1, count);
    g_autofree double *events = g_new0(double, count * profile->events.count);
    g_autofree double *cpu_s = g_new0(double, count);
    struct buckets buckets = {
        selection->from_ns, (span_ns - 1) / count + 1, count, profile->events.count, events, cpu_s};
    for (size_t i = 0; i < count; i++)
        json_array_append_new(times, json_seconds(buckets.from_ns + i * buckets.width_ns));
    // Every metric takes two events, or cycles; a lone timer's samples need not be walked.
    if (profile->events.count > 2 || counters_event_for(profile, "cycles"))
        fill_buckets(selection, &buckets);
    for (const struct derived_metric *metric = derived_metrics; metric->name; metric++)
        if (!g_str_equal(metric->unit, "per-second"))
            set_metric(metrics, metric, profile, &buckets);
    set_usage(metrics, profile, &buckets);
    return series;
}

// The kernel tells a load's source by a bit or, on newer CPUs, by a number.
static const struct {
    const char *name;
    unsigned bits;
    unsigned number;
} sources[] = {
    {"L1", PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1},
    {"fill buffer", PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB},
    {"L2", PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2},
    {"L3", PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3},
    {"another core's cache", PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
     PERF_MEM_LVLNUM_ANY_CACHE},
    {"local memory", PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM},
    {"remote memory", PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, UINT_MAX},
    {"other"},
};
enum { SOURCE_REMOTE_CACHE = 4, SOURCE_REMOTE_MEMORY = 6, SOURCE_OTHER };

static size_t source_of(union perf_mem_data_src source)
{
    if (source.mem_remote)
        return source.mem_lvl_num == PERF_MEM_LVLNUM_RAM ? SOURCE_REMOTE_MEMORY
                                                         : SOURCE_REMOTE_CACHE;
    size_t i = 0;
    while (i < SOURCE_OTHER && !(source.mem_lvl & sources[i].bits) &&
           source.mem_lvl_num != sources[i].number)
        i++;
    return source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT) ? SOURCE_OTHER
                                                                                      : i;
}

struct loads {
    uint64_t samples[G_N_ELEMENTS(sources)];
    uint64_t cycles[G_N_ELEMENTS(sources)];
    uint64_t all_samples;
};

static void add_load(const struct sample *sample, void *context)
{
    struct loads *loads = context;
    if (sample->row >= sample->series->accesses.count)
        return;
    const struct access_detail *access = &sample->series->accesses.at[sample->row];
    union perf_mem_data_src source = {.val = access->data_source};
    if (!(source.mem_op & PERF_MEM_OP_LOAD))
        return;
    loads->samples[source_of(source)]++;
    loads->cycles[source_of(source)] += access->latency;
    loads->all_samples++;
}

json_t *counters_loads(struct selection *selection)
{
    struct loads loads = {0};
    for (uint32_t id = 1; id < selection->profile->events.count; id++) {
        if (!selection->profile->events.at[id].samples->accesses.count)
            continue;
        AUTO_SELECTION part = selection_like(selection, METRIC_CPU, id);
        selection_walk(part, add_load, &loads);
    }
    json_t *rows = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (loads.samples[i])
            json_array_append_new(
                rows, json_pack("{ss sI so sf}", "source", sources[i].name, "samples",
                                (json_int_t)loads.samples[i], "share",
                                json_share(loads.samples[i], loads.all_samples), "mean_latency",
                                (double)loads.cycles[i] / (double)loads.samples[i]));
    return rows;
}
