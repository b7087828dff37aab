#include "export/writers.h"

#include "base/pairs.h"

// X(name, summary, suffix, media type, further fields)
#define FORMATS(X)                                                                              \
    X("folded", "one line for each stack, for flamegraph.pl and scripts", ".folded",            \
      "text/plain; charset=utf-8", .write = folded_write)                                       \
    X("pprof", "for go tool pprof, Parca and Pyroscope", ".pb.gz", "application/octet-stream",  \
      .is_binary = true, .write = pprof_write)                                                  \
    X("speedscope", "for speedscope, with a profile for each thread", ".speedscope.json",       \
      "application/json", .write = speedscope_write)                                            \
    X("perf-script", "every sample as perf script prints it, for the Firefox Profiler",         \
      ".perf.txt", "text/plain; charset=utf-8", .needs_time = true, .write = perf_script_write) \
    X("html", "the viewer and its data in one file that needs no agent", ".html",               \
      "text/html; charset=utf-8", .write = html_write)

#define FORMAT_ROW(...) {__VA_ARGS__},
#define FORMAT_NAME(name, ...) name,

const struct export_format export_formats[] = {FORMATS(FORMAT_ROW){0}};
const char *const export_format_names[] = {FORMATS(FORMAT_NAME) NULL};

struct error *export_find(const char *name, const struct export_format **out)
{
    static const struct option_spec choice = {"format", .type = OPTION_CHOICE,
                                              .choices = export_format_names};
    int index = 0;
    if (name)
        TRY(option_assign(&choice, &index, name));
    *out = &export_formats[index];
    return NULL;
}

const struct export_format *export_for_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (const struct export_format *format = export_formats; format->name; format++) {
        g_autofree char *by_name = g_strconcat(".", format->name, NULL);
        if (g_str_has_suffix(lower, format->suffix) || g_str_has_suffix(lower, by_name))
            return format;
    }
    return NULL;
}

struct error *export_select(const struct export_format *format, struct profile *profile,
                            const struct query *query, struct selection **out)
{
    if (format->needs_time && profile->recording->lacks_time)
        return error_new(CODE_NOT_RECORDED, "export it as folded, pprof or speedscope",
                         "%s needs the time of each sample, which the imported %s file lacks",
                         format->name, profile->recording->capture);
    return selection_create(profile, query, 0, out);
}

const char *export_measure(const struct selection *selection)
{
    return selection->timed ? metric_names[selection->metric]
                            : selection->profile->events.at[selection->event].name;
}

static struct export_row row_of(const struct sample *sample)
{
    bool is_wait = sample->time_class == TIME_WAIT;
    return (struct export_row){
        .time_ns = sample->time_ns,
        .value = sample->value,
        .samples = is_wait ? sample->weight.events : sample->weight.samples,
        .thread = sample->thread,
        .cpu = sample->cpu,
        .stack = sample->stack,
    };
}

struct summing {
    struct pairs indexes;
    GArray *rows;
};

static void add_to_sum(const struct sample *sample, void *context)
{
    struct summing *summing = context;
    struct export_row row = row_of(sample);
    uint32_t index = pairs_intern(&summing->indexes, sample->thread, sample->stack);
    if (index == summing->rows->len) {
        g_array_append_val(summing->rows, row);
        return;
    }
    struct export_row *sum = &g_array_index(summing->rows, struct export_row, index);
    sum->value += row.value;
    sum->samples += row.samples;
}

GArray *export_sums(struct selection *selection)
{
    struct summing summing = {.rows = g_array_new(FALSE, FALSE, sizeof(struct export_row))};
    pairs_init(&summing.indexes, 0);
    selection_walk(selection, add_to_sum, &summing);
    pairs_deinit(&summing.indexes);
    return summing.rows;
}

static void add_sample(const struct sample *sample, void *rows)
{
    struct export_row row = row_of(sample);
    g_array_append_val(rows, row);
}

static int by_time(const void *a, const void *b)
{
    const struct export_row *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

GArray *export_samples(struct selection *selection)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct export_row));
    selection_walk(selection, add_sample, rows);
    g_array_sort(rows, by_time);
    return rows;
}
