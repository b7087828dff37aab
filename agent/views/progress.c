// What a follower is told several times a second. It has self times only, since totals would mean
// ordering the whole stack tree again after each frame.
#include "views/diagnoses.h"
#include "views/reply.h"

#define TOP_ROWS 5

static json_t *top_functions(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const GArray *sums = selection_sums(selection, BY_STACK);
    g_autofree uint64_t *values = g_new0(uint64_t, profile->functions.count);
    g_autofree uint64_t *samples = g_new0(uint64_t, profile->functions.count);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        uint32_t function = profile_leaf(profile, stack->key)->function;
        values[function] += stack->sum.value;
        samples[function] += stack->sum.samples;
    }
    json_t *rows = json_array();
    while (json_array_size(rows) < TOP_ROWS) {
        size_t best = 0;
        for (size_t function = 1; function < profile->functions.count; function++)
            best = values[function] > values[best] ? function : best;
        if (!values[best])
            break;
        json_t *row = json_object();
        reply_set_function(row, profile, best);
        json_object_update_new(
            row,
            json_pack("{s:o,s:o,s:o,s:o}", "self", json_value(selection, values[best]), "self_s",
                      selection->timed ? json_seconds(values[best]) : json_null(), "self_share",
                      json_share(values[best], selection_total(selection)->value), "samples",
                      json_whole(samples[best])));
        json_array_append_new(rows, row);
        values[best] = 0;
    }
    return rows;
}

json_t *views_progress(struct profile *profile)
{
    const Result__Recording *recording = profile->recording;
    const struct query query = QUERY_DEFAULTS;
    AUTO_SELECTION selection = NULL;
    // The default query cannot be refused.
    error_free(selection_create(profile, &query, 0, &selection));
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    diagnose_recording(profile, diagnoses);
    diagnose_code(selection, diagnoses);
    json_t *progress = json_pack(
        "{s:s,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "state", profile_state_names[profile->state],
        "elapsed_s", json_seconds(profile->elapsed_ns), "paused_s",
        json_seconds(profile->paused_ns), "samples", json_whole(profile_sample_count(profile)),
        "lost_samples", json_whole(profile->status.lost_samples), "bytes",
        json_whole(profile->file_bytes), "data_limit_bytes",
        json_whole(recording->data_limit_bytes), "top", top_functions(selection), "diagnostics",
        diagnoses_to_json(diagnoses));
    if (recording->duration_limit_ns)
        json_object_set_new(
            progress, "percent",
            json_decimal(MIN(100.0 * (double)(profile->elapsed_ns - profile->paused_ns) /
                                 (double)recording->duration_limit_ns,
                             100)));
    return progress;
}
