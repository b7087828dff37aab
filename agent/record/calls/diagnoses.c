#include "base/clock.h"
#include "record/calls/state.h"

// Of the target's CPU time.
#define NOTICEABLE_COST 0.1

static void tell_cost(const struct calls *calls, struct recording *recording)
{
    uint64_t total = 0, cost_ns = 0;
    unsigned functions = 0;
    for (unsigned i = 0; i < calls->counted->len; i++) {
        const struct counted *counted = &g_array_index(calls->counted, struct counted, i);
        total += counted->calls;
        cost_ns += counted->calls * counted->hit_ns;
        functions += !counted->has_failed;
    }
    if (!functions)
        return;
    uint64_t cpu_ns = MAX(recording->cpu_time.user_ns + recording->cpu_time.system_ns, cost_ns);
    double share = (double)cost_ns / (double)MAX(cpu_ns, 1);
    diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING,
                  share > NOTICEABLE_COST ? SEVERITY_WARNING : SEVERITY_INFO,
                  "for times without that cost, record again without --count-calls",
                  "Counting %" G_GUINT64_FORMAT
                  " calls of %u %s cost the target about %.3f s, or %.1f%% of its CPU time.",
                  total, functions, functions == 1 ? "function" : "functions",
                  seconds_from_ns(cost_ns), 100 * share);
}

static void tell_intervals(const struct calls *calls, struct recording *recording, uint64_t now_ns)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < calls->counted->len; i++) {
        const struct counted *counted = &g_array_index(calls->counted, struct counted, i);
        if (counted->is_automatic && !counted->has_failed)
            g_string_append_printf(
                text, "%s%s from %.2f to %.2f s%s", text->len ? "; " : "", counted->name,
                seconds_from_ns(pipeline_time(recording->pipeline, counted->start_ns)),
                seconds_from_ns(
                    pipeline_time(recording->pipeline, counted->end_ns ? counted->end_ns : now_ns)),
                counted->end_ns ? ", when its probe was removed for slowing the target" : "");
    }
    const char *fix = "to count a function throughout, name it: --count-calls FUNCTION";
    if (text->len)
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_INFO, fix,
                      "The hottest functions were counted once they were known: %s.", text->str);
    else
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING, fix,
                      "No function was chosen for counting: %s.",
                      calls->candidates
                          ? "none with a symbol was hot for long enough"
                          : "the recording ended before it had enough samples to choose by");
}

void calls_diagnose(const struct calls *calls, struct recording *recording, uint64_t now_ns)
{
    tell_cost(calls, recording);
    if (calls->is_automatic)
        tell_intervals(calls, recording, now_ns);
    for (unsigned i = 0; i < calls->patterns->len; i++)
        if (g_hash_table_contains(calls->unmatched, calls->patterns->pdata[i]))
            diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING,
                          "give a name from the hotspots, or a pattern such as '*parse*'; a "
                          "function that is always inlined has no entry to count",
                          "No function in the target's %u modules matches '%s'.",
                          g_hash_table_size(calls->searched),
                          (const char *)calls->patterns->pdata[i]);
    if (calls->was_late)
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING,
                      "launch the program itself, or attach once all its processes have started",
                      "Some probes were placed a few milliseconds after a process started or "
                      "loaded the code, so its first calls may be missing.");
    if (calls->hit_limit)
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING,
                      "name fewer functions, or attach to fewer processes",
                      "Only %u functions were counted, with %u probes: the rest of the functions "
                      "or processes are past the limit.",
                      calls->counted->len, calls->attachments);
}
