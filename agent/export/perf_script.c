// The text of `perf script -F +pid`: a line for each sample, then its frames from the leaf.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/writers.h"

// The lines of one location, the innermost function first.
static char *location_text(const struct profile *profile, const struct frame *frames, size_t count)
{
    GString *text = g_string_new(NULL);
    while (count--) {
        const struct frame *frame = &frames[count];
        const struct profile_module *module = export_module(profile, frame->function);
        const char *path = *module->path ? module->path : module->name;
        if (module->kind == RESULT__MODULE_KIND__KERNEL)
            path = "[kernel.kallsyms]";
        g_autofree char *name = text_printable(profile->functions.at[frame->function].name);
        // Readers take the module from the last pair of parentheses.
        g_autofree char *place =
            g_strdelimit(text_printable(*path ? path : "[unknown]"), "()", '_');
        g_string_append_printf(text, "\t%16" PRIx64 " %s (%s)\n",
                               profile->locations.at[frame->location].address, name, place);
    }
    return g_string_free(text, FALSE);
}

static void print_frames(const struct profile *profile, const GArray *stack, GPtrArray *texts,
                         FILE *out)
{
    const struct frame *frames = (const struct frame *)stack->data;
    for (size_t end = stack->len, start; end > 0; end = start) {
        start = export_location_start(frames, end);
        void **text = &texts->pdata[frames[start].location];
        if (!*text)
            *text = location_text(profile, frames + start, end - start);
        fputs(*text, out);
    }
}

static char *thread_text(const struct profile_thread *thread)
{
    // A line that starts with a space is a frame, and one that starts with # is a comment.
    g_autofree char *name = g_strstrip(g_strdelimit(text_printable(thread->name), "#", '_'));
    return g_strdup_printf("%s %u/%u", *name ? name : "[unknown]", thread->pid, thread->tid);
}

static GPtrArray *texts_new(size_t count)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(texts, count);
    return texts;
}

void perf_script_write(struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    g_autoptr(GPtrArray) locations = texts_new(profile->locations.count);
    g_autoptr(GPtrArray) threads = texts_new(profile->threads.count);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    // Periods are in nanoseconds wherever there is time, as they are for this event.
    bool is_cpu_time = selection->timed && selection->metric == METRIC_CPU;
    g_autofree char *event = text_printable(is_cpu_time ? "cpu-clock" : export_measure(selection));

    g_autoptr(GArray) rows = export_samples(selection);
    for (unsigned i = 0; i < rows->len && !ferror(out); i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);
        if (!threads->pdata[row->thread])
            threads->pdata[row->thread] = thread_text(&profile->threads.at[row->thread]);
        // A second is added because some readers take a time of 0 for none.
        fprintf(out, "%s [%03u] %" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " %s:\n",
                (char *)threads->pdata[row->thread], row->cpu, row->time_ns / NS_PER_S + 1,
                row->time_ns % NS_PER_S / NS_PER_US, row->value, event);
        selection_frames(selection, row->stack, frames);
        print_frames(profile, frames, locations, out);
        fputc('\n', out);
    }
}
