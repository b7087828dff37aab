#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "views/counters.h"
#include "views/hotspots.h"
#include "views/render.h"
#include "views/reply.h"
#include "views/threading.h"

#define TOP_ROWS 10
#define LABEL_WIDTH 17
// As a shell reports a signal.
#define SIGNALLED 128

static json_t *platform_of(const struct profile *profile)
{
    const Result__Recording *recording = profile->recording;
    const Result__Platform *platform = recording->platform;
    g_autofree char *command =
        text_command_line((const char *const *)recording->command, recording->n_command);
    bool stopped = profile->state > PROFILE_PAUSED && recording->started_unix_ns > 0;
    return json_pack(
        "{s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "command", json_text(command),
        "cwd", json_text(recording->cwd), "os", json_text(platform->os), "kernel",
        json_text(platform->kernel), "architecture", json_text(platform->architecture), "host",
        json_text(platform->host), "cpu", json_text(platform->cpu), "frequency_hz",
        json_whole(platform->frequency_hz), "logical_cpus", json_whole(platform->logical_cpus),
        "started", json_date(recording->started_unix_ns), "started_unix_s",
        json_seconds(MAX(recording->started_unix_ns, 0)), "stopped",
        json_date(stopped ? (int64_t)(recording->started_unix_ns + profile->elapsed_ns) : 0),
        "result_bytes", json_whole(profile->file_bytes), "hotline_version",
        json_text(recording->hotline_version));
}

// The selection itself where it is the one wanted, since that has its sums already.
static struct sum total_of(struct selection *selection, enum metric metric, uint32_t event)
{
    if (selection->metric == metric && selection->event == event)
        return *selection_total(selection);
    AUTO_SELECTION other = selection_like(selection, metric, event);
    return *selection_total(other);
}

static void set_times(struct selection *selection, json_t *reply)
{
    const struct profile *profile = selection->profile;
    struct sum cpu = total_of(selection, METRIC_CPU, profile->time_event);
    const char *const fields[] = {"cpu_s", "effective_s", "spin_s", "overhead_s"};
    const uint64_t values[] = {cpu.value,
                               cpu.value - cpu.class_ns[TIME_SPIN] - cpu.class_ns[TIME_OVERHEAD],
                               cpu.class_ns[TIME_SPIN], cpu.class_ns[TIME_OVERHEAD]};
    json_object_set_new(reply, "elapsed_s", json_seconds(profile->elapsed_ns));
    json_object_set_new(reply, "paused_s", json_seconds(profile->paused_ns));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(reply, fields[i],
                            profile->time_event ? json_seconds(values[i]) : json_null());
    json_object_set_new(reply, "cpu_margin_s",
                        profile->time_event ? json_margin(&(struct selection){.timed = true},
                                                          cpu.value, cpu.samples)
                                            : json_null());
    json_object_set_new(reply, "has_waits", json_boolean(profile_has_waits(profile)));
    json_object_set_new(reply, "wait_s",
                        profile_has_waits(profile)
                            ? json_seconds(total_of(selection, METRIC_WAIT, 0).value)
                            : json_null());
}

static void set_samples(struct selection *selection, json_t *reply)
{
    const struct profile *profile = selection->profile;
    json_t *events = json_array();
    uint64_t samples = 0;
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.at[i];
        if (!event->sampled)
            continue;
        struct sum sum = total_of(selection, METRIC_CPU, i);
        samples += sum.samples;
        json_array_append_new(events,
                              json_pack("{s:s,s:o,s:o,s:o,s:b}", "name", event->name, "period",
                                        json_whole(event->period), "samples",
                                        json_whole(sum.samples), "count", json_whole(sum.events),
                                        "measures_time", event->measures_time));
    }
    struct stack_census census = selection_census(selection);
    json_object_set_new(reply, "samples", json_whole(samples));
    json_object_set_new(reply, "lost_samples", json_whole(profile->status.lost_samples));
    json_object_set_new(reply, "complete_stacks",
                        census.whole || census.truncated
                            ? json_share(census.whole, census.whole + census.truncated)
                            : json_null());
    json_object_set_new(reply, "events", events);
}

static void set_threads(const struct selection *selection, json_t *reply)
{
    const struct profile *profile = selection->profile;
    size_t threads = 0;
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (size_t i = 1; i < profile->threads.count; i++) {
        if (!selection_has_living_thread(selection, i))
            continue;
        threads++;
        g_hash_table_add(pids, GUINT_TO_POINTER(profile->threads.at[i].pid));
    }
    json_object_set_new(reply, "has_threads", json_boolean(!profile->recording->lacks_threads));
    json_object_set_new(reply, "threads", json_whole(threads));
    json_object_set_new(reply, "processes", json_whole(g_hash_table_size(pids)));
    json_object_set_new(reply, "usable_cpus",
                        json_decimal(MAX(profile->recording->usable_cpus, 0)));
}

// Callers with no time of their own are not hotspots.
static struct error *top_hotspots(struct selection *selection, json_t **rows)
{
    g_autoptr(json_t) table = json_object();
    TRY(hotspots_fill(selection, TOP_ROWS, table));
    *rows = json_incref(json_object_get(table, "rows"));
    for (size_t i = json_array_size(*rows); !selection->query->sort && i-- > 0;)
        if (!json_integer_value(json_object_get(json_array_get(*rows, i), "samples")))
            json_array_remove(*rows, i);
    return NULL;
}

static struct error *run(struct selection *selection, json_t *reply,
                         G_GNUC_UNUSED GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    json_t *hotspots = NULL;
    TRY(top_hotspots(selection, &hotspots));
    json_object_set_new(reply, "analysis", json_text(profile->recording->analysis));
    json_object_set_new(reply, "capture", json_text(profile->recording->capture));
    json_object_set_new(reply, "target", json_text(profile->recording->target));
    json_object_set_new(reply, "stop_reason", json_text(profile->status.stop_reason));
    if (profile->status.exited)
        json_object_set_new(reply, "exit_status",
                            json_whole(profile->status.exit_signal
                                           ? SIGNALLED + (uint64_t)profile->status.exit_signal
                                           : profile->status.exit_code));
    set_times(selection, reply);
    set_samples(selection, reply);
    set_threads(selection, reply);
    json_object_set_new(reply, "hotspots", hotspots);
    json_object_set_new(reply, "histogram", json_array());
    json_object_set_new(reply, "marks", reply_marks(profile));
    json_object_set_new(reply, "platform", platform_of(profile));
    threading_summarise(selection, reply);
    counters_summarise(selection, reply);
    return NULL;
}

// An optional fact is left out when it is zero.
static void print_facts(const json_t *facts, const struct column *columns, unsigned width,
                        GString *out)
{
    for (; columns->key; columns++) {
        const json_t *value = json_object_get(facts, columns->key);
        g_autofree char *label = g_strdup_printf("  %-*s", LABEL_WIDTH, columns->title);
        g_autofree char *text = render_cell(value, columns->kind);
        if (*text && !(columns->optional && json_number_value(value) == 0))
            render_paragraph(label, text, width, out);
    }
}

static const struct column time_facts[] = {
    {"elapsed_s", "Elapsed time", CELL_SECONDS, true},
    {"paused_s", "  paused", CELL_SECONDS, true},
    {"cpu_s", "CPU time", CELL_SECONDS},
    {"effective_s", "  effective", CELL_SECONDS, true},
    {"spin_s", "  spin", CELL_SECONDS, true},
    {"overhead_s", "  overhead", CELL_SECONDS, true},
    {"wait_s", "Wait time", CELL_SECONDS},
    {0},
};

static const struct column thread_facts[] = {
    {"threads", "Threads", CELL_COUNT}, {"processes", "Processes", CELL_COUNT}, {0}};

static const struct column collection_facts[] = {
    {"analysis", "Analysis"},
    {"target", "Target"},
    {"event", "Event"},
    {"capture", "Capture"},
    {"samples", "Samples", CELL_COUNT},
    {"lost_samples", "Lost samples", CELL_COUNT},
    {"complete_stacks", "Complete stacks", CELL_SHARE},
    {"stop_reason", "Ended by"},
    {0},
};

static const struct column platform_facts[] = {
    {"command", "Command"},
    {"cwd", "Folder"},
    {"started", "Started"},
    {"stopped", "Stopped"},
    {"result_bytes", "Result size", CELL_BYTES},
    {"host", "Host"},
    {"os", "System"},
    {"kernel", "Kernel"},
    {"cpu", "CPU"},
    {"frequency_hz", "Frequency (Hz)", CELL_COUNT, true},
    {"logical_cpus", "Logical CPUs", CELL_COUNT, true},
    {0},
};

static const struct column mark_columns[] = {
    {"time_s", "Time", CELL_SECONDS}, {"text", "Mark"}, {0}};

static void print(const json_t *reply, unsigned width, GString *out)
{
    g_autofree char *title =
        g_strdup_printf("%s (%s)", json_string_value(json_object_get(reply, "result")),
                        json_string_value(json_object_get(reply, "state")));
    render_paragraph("", title, width, out);
    if (json_is_string(json_object_get(reply, "finding")))
        render_paragraph("", json_string_value(json_object_get(reply, "finding")), width, out);
    g_string_append_c(out, '\n');
    print_facts(reply, time_facts, width, out);
    if (!json_is_false(json_object_get(reply, "has_threads")))
        print_facts(reply, thread_facts, width, out);
    if (json_array_size(json_object_get(reply, "hotspots")))
        g_string_append(out, "\nTop hotspots\n");
    hotspots_print(reply, json_object_get(reply, "hotspots"), width, out);
    threading_print(reply, width, out);
    counters_print(reply, width, out);
    if (json_array_size(json_object_get(reply, "marks")))
        g_string_append(out, "\nMarks\n");
    render_table(json_object_get(reply, "marks"), mark_columns, width, out);
    g_string_append(out, "\nCollection and platform\n");
    print_facts(reply, collection_facts, width, out);
    print_facts(json_object_get(reply, "platform"), platform_facts, width, out);
}

// One row, so that the summaries of many results can be stacked.
static json_t *csv_rows(const json_t *reply)
{
    json_t *row = json_copy((json_t *)reply);
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(row, next, key, value)
    {
        if (json_is_array(value))
            json_object_del(row, key);
    }
    json_t *hotspots = json_object();
    json_object_set_new(row, "hotspots", hotspots);
    for (size_t i = 0; i < json_array_size(json_object_get(reply, "hotspots")); i++) {
        const json_t *hotspot = json_array_get(json_object_get(reply, "hotspots"), i);
        g_autofree char *name = g_strdup_printf("%zu.name", i + 1);
        g_autofree char *self = g_strdup_printf("%zu.self", i + 1);
        json_object_set(hotspots, name, json_object_get(hotspot, "name"));
        json_object_set(hotspots, self, json_object_get(hotspot, "self"));
    }
    return json_pack("[o]", row);
}

const struct view summary_view = {
    .name = "summary",
    .summary = "elapsed and CPU time, top hotspots, and how and where it was recorded",
    .run = run,
    .print = print,
    .csv_rows = csv_rows,
};
