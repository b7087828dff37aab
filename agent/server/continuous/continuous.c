#include "server/continuous/continuous.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/cgroup.h"
#include "server/continuous/segments.h"
#include "server/locked.h"
#include "server/ticker.h"

#define TICK_NS NS_PER_S
#define PRUNE_INTERVAL_NS (60 * NS_PER_S)
#define RETRY_NS (10 * NS_PER_S)
// The segments being written may together take one such part of the size that is kept.
#define PARTS_OF_KEPT_SIZE 4
#define SMALLEST_SEGMENT_BYTES 64000
#define LARGEST_SEGMENT_BYTES 64000000

struct series {
    char *target_word;
    struct recorder *recorder;
    uint64_t due_ns;
    struct error *failure; // under the lock
};

struct continuous {
    const struct serve_options *options;
    const char *folder;
    int lock_fd;
    struct recorders *recorders;
    struct ticker *ticker;
    uint64_t segment_bytes;
    uint64_t prune_due_ns;
    GMutex lock;
    unsigned count;
    struct series *series;
};

// The new recorder starts before the old one is stopped, so that there is no gap between them.
static struct error *begin_segment(struct continuous *continuous, struct series *series)
{
    const struct serve_options *options = continuous->options;
    g_autofree char *path = NULL;
    TRY(segments_new_path(continuous->folder, series - continuous->series, &path));
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup(series->target_word));
    g_ptr_array_add(words,
                    g_strdup_printf("--rate=%" G_GUINT64_FORMAT, options->continuous_rate_hz));
    g_ptr_array_add(words,
                    g_strdup_printf("--data-limit=%" G_GUINT64_FORMAT, continuous->segment_bytes));
    g_ptr_array_add(words, g_strconcat("--output=", path, NULL));
    struct recorder_job job = {.words = words, .folder = continuous->folder, .exempt = true};
    struct recorder *next = NULL;
    TRY(recorders_start(continuous->recorders, &job, &next));

    AUTO_RECORDER previous = series->recorder;
    if (previous)
        recorder_stop(previous);
    series->recorder = next;
    series->due_ns = clock_now_ns() + MIN(options->segment_ns, options->keep_ns) - TICK_NS / 2;
    return NULL;
}

static void note_outcome(struct continuous *continuous, struct series *series,
                         struct error *failure)
{
    LOCKED(&continuous->lock);
    if (failure && !series->failure)
        error_print(failure);
    if (failure)
        series->due_ns = clock_now_ns() + RETRY_NS;
    error_free(series->failure);
    series->failure = failure;
}

static void prune(struct continuous *continuous)
{
    const struct serve_options *options = continuous->options;
    segments_prune(continuous->folder, unix_now_s() - seconds_from_ns(options->keep_ns),
                   options->keep_bytes - continuous->segment_bytes * continuous->count);
    continuous->prune_due_ns = clock_now_ns() + PRUNE_INTERVAL_NS;
}

static void on_tick(void *context)
{
    struct continuous *continuous = context;
    for (unsigned i = 0; i < continuous->count; i++) {
        struct series *series = &continuous->series[i];
        bool ended_early = !series->failure && recorder_wait(series->recorder, 0);
        if (ended_early || clock_now_ns() >= series->due_ns) {
            prune(continuous);
            note_outcome(continuous, series, begin_segment(continuous, series));
        }
    }
    if (clock_now_ns() >= continuous->prune_due_ns)
        prune(continuous);
}

static struct error *refuse_overlap(const GPtrArray *cgroups)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; cgroups && i < cgroups->len; i++) {
        AUTO_CGROUP cgroup = NULL;
        TRY(cgroup_find(cgroups->pdata[i], &cgroup));
        g_ptr_array_add(folders, g_build_path("/", cgroup->folder, "/", NULL));
        for (unsigned j = 0; j < i; j++)
            if (g_str_has_prefix(folders->pdata[i], folders->pdata[j]) ||
                g_str_has_prefix(folders->pdata[j], folders->pdata[i]))
                return error_new(CODE_USAGE,
                                 "name only the outer one, which includes those below it",
                                 "the cgroups %s and %s overlap, so samples would count twice",
                                 (char *)cgroups->pdata[j], (char *)cgroups->pdata[i]);
    }
    return NULL;
}

struct error *continuous_start(const struct serve_options *options, const char *results_folder,
                               struct recorders *recorders, struct continuous **out)
{
    const GPtrArray *cgroups = options->continuous_cgroups;
    unsigned count = cgroups ? cgroups->len : 1;
    uint64_t segment_bytes = options->keep_bytes / PARTS_OF_KEPT_SIZE / count;
    if (segment_bytes < SMALLEST_SEGMENT_BYTES)
        return error_new(CODE_USAGE, "give a larger value", "keep-size must be at least %uK",
                         SMALLEST_SEGMENT_BYTES / 1000 * PARTS_OF_KEPT_SIZE * count);
    TRY(refuse_overlap(cgroups));
    int lock_fd = -1;
    TRY(segments_take_folder(results_folder, &lock_fd));

    struct continuous *continuous = g_new(struct continuous, 1);
    *continuous = (struct continuous){
        .options = options,
        .folder = results_folder,
        .lock_fd = lock_fd,
        .recorders = recorders,
        .segment_bytes = MIN(segment_bytes, LARGEST_SEGMENT_BYTES),
        .count = count,
        .series = g_new0(struct series, count),
    };
    struct error *error = NULL;
    for (unsigned i = 0; i < count && !error; i++) {
        continuous->series[i].target_word =
            cgroups ? g_strconcat("--cgroup=", cgroups->pdata[i], NULL) : g_strdup("--system");
        error = begin_segment(continuous, &continuous->series[i]);
    }
    if (error) {
        continuous_destroy(continuous);
        return error;
    }
    continuous->ticker = ticker_start("continuous", TICK_NS, on_tick, continuous);
    *out = continuous;
    return NULL;
}

void continuous_stop(struct continuous *continuous)
{
    g_clear_pointer(&continuous->ticker, ticker_stop);
}

void continuous_destroy(struct continuous *continuous)
{
    if (!continuous)
        return;
    continuous_stop(continuous);
    for (unsigned i = 0; i < continuous->count; i++) {
        g_free(continuous->series[i].target_word);
        g_clear_pointer(&continuous->series[i].recorder, recorder_release);
        error_free(continuous->series[i].failure);
    }
    fd_clear(&continuous->lock_fd);
    g_free(continuous->series);
    g_free(continuous);
}

void continuous_diagnose(struct continuous *continuous, GPtrArray *diagnoses)
{
    LOCKED(&continuous->lock);
    for (unsigned i = 0; i < continuous->count; i++) {
        const struct error *failure = continuous->series[i].failure;
        if (failure)
            diagnoses_add(diagnoses, failure->code, SEVERITY_ERROR, failure->fix,
                          "the continuous recording cannot go on: %s", failure->message);
    }
}
