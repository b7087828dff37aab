// speedscope's own format, with a sampled profile for each thread, the busiest first.
#include <inttypes.h>

#include "base/version.h"
#include "export/writers.h"

// Past this a browser runs out of memory, so equal stacks are summed and the order of time is lost.
#define MOST_SAMPLES_IN_TIME_ORDER 250000

struct document {
    struct selection *selection;
    FILE *out;
    json_t *frames;
    char (*frame_indexes)[12]; // by function, as text; empty until needed
    uint64_t *thread_totals;
};

static void print_json(json_t *value, FILE *out)
{
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static const char *frame_index(struct document *document, uint32_t id)
{
    char *index = document->frame_indexes[id];
    if (*index)
        return index;
    const struct profile *profile = document->selection->profile;
    const struct profile_function *function = &profile->functions.at[id];
    const char *file = profile->files.at[function->file];
    json_t *frame = json_pack("{s:o, s:o}", "name", json_text(function->name), "file",
                              json_text(*file ? file : export_module(profile, id)->name));
    if (function->line)
        json_object_set_new(frame, "line", json_integer(function->line));
    g_snprintf(index, sizeof *document->frame_indexes, "%zu", json_array_size(document->frames));
    json_array_append_new(document->frames, frame);
    return index;
}

static void print_stacks(struct document *document, const struct export_row *rows, size_t count)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (size_t i = 0; i < count; i++) {
        selection_frames(document->selection, rows[i].stack, frames);
        fputs(i ? ",[" : "[", document->out);
        for (unsigned depth = 0; depth < frames->len; depth++) {
            if (depth)
                fputc_unlocked(',', document->out);
            uint32_t function = g_array_index(frames, struct frame, depth).function;
            fputs_unlocked(frame_index(document, function), document->out);
        }
        fputc(']', document->out);
    }
}

static void print_profile(struct document *document, const struct export_row *rows, size_t count)
{
    const struct profile *profile = document->selection->profile;
    const struct profile_thread *thread = &profile->threads.at[rows->thread];
    g_autofree char *name =
        profile->recording->lacks_threads
            ? g_strdup(profile->id)
            : g_strdup_printf("%s (%u/%u)", thread->name, thread->pid, thread->tid);
    FILE *out = document->out;
    fputs("{\"type\":\"sampled\",\"name\":", out);
    print_json(json_text(name), out);
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
            document->selection->timed ? "nanoseconds" : "none",
            document->thread_totals[rows->thread]);
    print_stacks(document, rows, count);
    fputs("],\"weights\":[", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRIu64, i ? "," : "", rows[i].value);
    fputs("]}", out);
}

static int busiest_thread_first(const void *a, const void *b, void *data)
{
    const uint64_t *totals = data;
    const struct export_row *left = a, *right = b;
    if (totals[left->thread] != totals[right->thread])
        return totals[left->thread] > totals[right->thread] ? -1 : 1;
    return (left->thread > right->thread) - (left->thread < right->thread);
}

void speedscope_write(struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    bool in_time_order = selection_total(selection)->samples <= MOST_SAMPLES_IN_TIME_ORDER;
    g_autoptr(GArray) table = in_time_order ? export_samples(selection) : export_sums(selection);
    const struct export_row *rows = (const struct export_row *)table->data;
    g_autofree uint64_t *totals = g_new0(uint64_t, profile->threads.count);
    for (unsigned i = 0; i < table->len; i++)
        totals[rows[i].thread] += rows[i].value;
    g_array_sort_with_data(table, busiest_thread_first, totals); // which is stable

    struct document document = {selection, out, json_array(), .thread_totals = totals};
    g_autofree void *indexes =
        g_malloc0_n(profile->functions.count, sizeof *document.frame_indexes);
    document.frame_indexes = indexes;
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"hotline@" HOTLINE_VERSION "\",\"activeProfileIndex\":0,\"name\":",
          out);
    print_json(json_text(profile->id), out);
    fputs(",\"profiles\":[", out);
    for (size_t start = 0, end = 0; start < table->len; start = end) {
        while (end < table->len && rows[end].thread == rows[start].thread)
            end++;
        fputs(start ? ",\n" : "\n", out);
        print_profile(&document, rows + start, end - start);
    }
    fputs("\n],\"shared\":{\"frames\":", out);
    print_json(document.frames, out);
    fputs("}}\n", out);
}
