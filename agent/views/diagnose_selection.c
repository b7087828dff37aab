// Says why a query has no answer: the result lacks what it asks for, or its filters leave nothing.
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/matching.h"
#include "views/diagnoses.h"

#define LONGEST_COMPARED 128
#define NEAR_DISTANCE 4

void diagnose_lack(const struct profile *profile, const char *what, GPtrArray *diagnoses)
{
    diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING,
                  "record the program with 'hotline record', or import a perf.data that has them",
                  "this result was imported from %s, which holds no %s",
                  profile->recording->capture, what);
}

static void diagnose_lacks(const struct selection *selection, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    const Result__Recording *recording = profile->recording;
    const struct query *query = selection->query;
    if (diagnoses_contain(diagnoses, CODE_NOT_RECORDED))
        return;
    if (recording->lacks_time && (selection->from_ns || selection->to_ns != UINT64_MAX))
        diagnose_lack(profile, "times of samples", diagnoses);
    if (recording->lacks_threads &&
        (query->tids || query->pids || query->group_by == GROUP_BY_THREAD))
        diagnose_lack(profile, "threads", diagnoses);
    if (recording->lacks_cpus && (query->cpus || query->group_by == GROUP_BY_CPU))
        diagnose_lack(profile, "CPU numbers", diagnoses);
    if (selection->metric != METRIC_CPU && !profile_has_waits(profile))
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING,
                      "record again with: -a threading",
                      "this result holds no waits, so it cannot show time off the CPU");
    if (query->task && *query->task && !profile->tasks.count)
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING,
                      "mark tasks in the program with __itt_task_begin and __itt_task_end, and "
                      "launch it with 'hotline record'",
                      "the program marked no tasks");
}

static const char *nearest_function(const struct profile *profile, const char *wanted)
{
    const char *nearest = NULL;
    unsigned best = MIN(NEAR_DISTANCE, strlen(wanted));
    for (size_t i = 1; strlen(wanted) <= LONGEST_COMPARED && i < profile->functions.count; i++) {
        const char *name = profile->functions.at[i].name;
        if (!nearest && text_matches(name, wanted))
            nearest = name;
        unsigned distance = ABS((long)strlen(name) - (long)strlen(wanted)) < best
                                ? text_distance(name, wanted)
                                : best;
        if (distance < best) {
            best = distance;
            nearest = name;
        }
    }
    return nearest;
}

static bool diagnose_unknown_function(const struct selection *selection, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    const char *wanted = selection->query->function;
    for (size_t i = 0; i < profile->functions.count; i++)
        if (function_matches(profile, selection->query, i))
            return false;
    struct diagnosis *empty =
        diagnoses_add(diagnoses, CODE_FILTER_EMPTY, SEVERITY_WARNING,
                      "look for its name with --search; one that took no samples, or was optimised "
                      "away, is not in the result",
                      "no sampled stack passes through a function named '%s'", wanted);
    const char *nearest = nearest_function(profile, wanted);
    if (nearest)
        diagnosis_set_fix(empty, "did you mean '%s'?", nearest);
    return true;
}

// The filters as they would be typed.
static char *describe_filters(const struct query *query)
{
    const struct query defaults = QUERY_DEFAULTS;
    GString *text = g_string_new(NULL);
    for (const struct option_spec *spec = query_filter_table; spec->name; spec++) {
        const void *value = (const char *)query + spec->offset;
        const void *unset = (const char *)&defaults + spec->offset;
        if (spec->type == OPTION_FLAG || spec->type == OPTION_CHOICE ||
            memcmp(value, unset, sizeof(uint64_t)) == 0)
            continue;
        g_string_append_printf(text, "%s--%s ", text->len ? " " : "", spec->name);
        if (spec->type == OPTION_TEXT)
            g_string_append_printf(text, "'%s'", *(char *const *)value);
        else if (spec->type == OPTION_NUMBER)
            g_string_append_printf(text, "%.15g", *(const double *)value);
        else if (spec->type != OPTION_IDS)
            g_string_append_printf(text, "%.15g",
                                   (double)*(const uint64_t *)value /
                                       (spec->type == OPTION_DURATION ? NS_PER_S : 1));
        const GArray *ids = spec->type == OPTION_IDS ? *(GArray *const *)value : NULL;
        for (unsigned i = 0; ids && i < ids->len; i++)
            g_string_append_printf(text, "%s%u", i ? "," : "", g_array_index(ids, uint32_t, i));
    }
    return g_string_free(text, FALSE);
}

static bool contains_any(const GPtrArray *diagnoses, const enum code *codes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (diagnoses_contain(diagnoses, codes[i]))
            return true;
    return false;
}

static void diagnose_no_samples(const struct selection *selection, GPtrArray *diagnoses)
{
    static const enum code reasons[] = {
        CODE_TARGET_IDLE,  CODE_TARGET_TOO_SHORT, CODE_TARGET_EXEC_FAILED, CODE_ALWAYS_PAUSED,
        CODE_EVENT_SILENT, CODE_INTERRUPTED,      CODE_RESULT_DAMAGED};
    const struct profile *profile = selection->profile;
    double elapsed_s = seconds_from_ns(profile->elapsed_ns - profile->paused_ns);
    if (contains_any(diagnoses, reasons, G_N_ELEMENTS(reasons)))
        return;
    if (profile->state != PROFILE_FINISHED)
        diagnoses_add(diagnoses, CODE_TARGET_TOO_SHORT, SEVERITY_INFO, "ask again in a moment",
                      "the recording has run for %.1f s, and has nothing to show yet", elapsed_s);
    else if (selection->metric == METRIC_WAIT)
        diagnoses_add(diagnoses, CODE_FILTER_EMPTY, SEVERITY_INFO,
                      "look at its CPU time with: --metric cpu", "no thread waited in %.1f s",
                      elapsed_s);
    else if (selection->event)
        diagnoses_add(diagnoses, CODE_EVENT_SILENT, SEVERITY_WARNING,
                      "record for longer, or choose another event from: hotline events",
                      "%s gave no sample in %.1f s", profile->events.at[selection->event].name,
                      elapsed_s);
    else
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING,
                      "record again with: -e cpu-clock",
                      "this result has no sampled event that can be shown here");
}

static void diagnose_empty_filter(struct selection *selection, uint64_t samples,
                                  GPtrArray *diagnoses)
{
    const struct query *query = selection->query;
    g_autofree char *filters = describe_filters(query);
    if (diagnose_unknown_function(selection, diagnoses))
        return;
    if (selection_total(selection)->samples && query->offset)
        diagnoses_add(diagnoses, CODE_FILTER_EMPTY, SEVERITY_WARNING, "give a smaller --offset",
                      "there are no rows after the first %" G_GUINT64_FORMAT, query->offset);
    else if (selection_total(selection)->samples && (query->path || !*filters))
        diagnoses_add(diagnoses, CODE_FILTER_EMPTY, SEVERITY_INFO,
                      "give a shorter --path or a smaller --min-share",
                      "the tree has no nodes there");
    else
        diagnoses_add(
            diagnoses, CODE_FILTER_EMPTY, SEVERITY_WARNING,
            "widen or drop a filter; '--view threads' and '--view modules' list what there is",
            "%s leaves none of the %" G_GUINT64_FORMAT " %s in this result's %.3f s", filters,
            samples, selection->metric == METRIC_WAIT ? "waits" : "samples",
            seconds_from_ns(selection->profile->elapsed_ns));
}

void diagnose_selection(struct selection *selection, bool view_is_empty, GPtrArray *diagnoses)
{
    static const enum code reasons[] = {CODE_NOT_RECORDED, CODE_FILTER_EMPTY};
    static const enum code view_reasons[] = {CODE_NO_SYMBOLS, CODE_NO_LINE_INFO, CODE_NO_SOURCE,
                                             CODE_JIT_UNNAMED, CODE_BINARY_REPLACED};
    const struct profile *profile = selection->profile;
    diagnose_lacks(selection, diagnoses);
    bool has_samples = selection_total(selection)->samples;
    if ((has_samples && !view_is_empty) || contains_any(diagnoses, reasons, G_N_ELEMENTS(reasons)))
        return;
    bool about_a_function = selection->flags & SELECT_SUBJECT;
    if (has_samples && about_a_function &&
        (diagnose_unknown_function(selection, diagnoses) ||
         contains_any(diagnoses, view_reasons, G_N_ELEMENTS(view_reasons))))
        return;
    uint64_t samples = profile->events.at[selection->event].samples->total.samples +
                       (selection->metric == METRIC_CPU ? 0 : profile->waits->count);
    if (samples)
        diagnose_empty_filter(selection, samples, diagnoses);
    else
        diagnose_no_samples(selection, diagnoses);
}
