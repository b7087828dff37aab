#include <string.h>

#include "base/clock.h"
#include "profile/stack_order.h"
#include "views/diagnoses.h"
#include "views/reply.h"

#define MOST_STORED 200
#define MOST_OF_A_MODULE 20
#define NOTABLE_SHARE 0.01
#define MODULE_MATTERS_SHARE 0.02
#define TRUNCATED_WARNING_SHARE 0.05
#define KERNEL_WARNING_SHARE 0.2
#define KERNEL_WARNING_NS (100 * NS_PER_MS)

static double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static enum severity warn_if(bool serious)
{
    return serious ? SEVERITY_WARNING : SEVERITY_INFO;
}

uint64_t profile_sample_count(const struct profile *profile)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < profile->events.count; i++)
        samples += profile->events.at[i].samples->total.samples;
    return samples;
}

static void diagnose_file(const struct profile *profile, GPtrArray *diagnoses)
{
    uint64_t samples = profile_sample_count(profile);
    if (profile->state == PROFILE_INTERRUPTED)
        diagnoses_add(diagnoses, CODE_INTERRUPTED, SEVERITY_WARNING,
                      "if the file was copied, copy it again; end a recording with Ctrl-C or "
                      "'hotline ctl stop' to keep its last second",
                      "the result has no ending: its recorder died, or the file was cut. %.1f s "
                      "and %" G_GUINT64_FORMAT " samples are intact%s",
                      seconds_from_ns(profile->elapsed_ns), samples,
                      profile->cut_bytes ? ", and an unfinished frame after them is left out" : "");
    uint64_t cut_bytes = profile->state == PROFILE_FINISHED ? profile->cut_bytes : 0;
    if (!profile->damaged_frames && !cut_bytes)
        return;
    g_autofree char *missing =
        profile->status.samples > samples
            ? g_strdup_printf("%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                              " samples are missing, and some names may be",
                              profile->status.samples - samples, profile->status.samples)
            : g_strdup("some samples or names may be missing");
    diagnoses_add(diagnoses, CODE_RESULT_DAMAGED, SEVERITY_WARNING,
                  "the rest is sound; if the file was copied, copy it again in binary mode, or "
                  "else check the disk",
                  "%" G_GUINT64_FORMAT " of the file's %" G_GUINT64_FORMAT
                  " bytes, in %" G_GUINT64_FORMAT " of its frames, could not be read: %s",
                  profile->damaged_bytes + cut_bytes, profile->file_bytes,
                  profile->damaged_frames + !!cut_bytes, missing);
}

static void diagnose_losses(const struct profile *profile, GPtrArray *diagnoses)
{
    const Result__Status *status = &profile->status;
    uint64_t taken = profile_sample_count(profile) + status->lost_samples;
    double lost = share_of(status->lost_samples, taken);
    if (status->lost_samples && !diagnoses_contain(diagnoses, CODE_SAMPLES_LOST))
        diagnoses_add(diagnoses, CODE_SAMPLES_LOST, warn_if(lost >= NOTABLE_SHARE),
                      "record with a lower --rate, or leave the recorder a free CPU",
                      "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                      " samples (%.2f%%) were lost because they came faster than they were read",
                      status->lost_samples, taken, lost * 100);
    uint64_t cpu_ns = profile->events.at[profile->time_event].samples->total.ns;
    double held = share_of(status->throttled_ns,
                           MAX(cpu_ns + status->throttled_ns, status->user_ns + status->system_ns));
    if (status->throttled_ns)
        diagnoses_add(diagnoses, CODE_THROTTLED, warn_if(held >= NOTABLE_SHARE),
                      "record with a lower --rate, or raise the kernel's limit: sudo sysctl "
                      "kernel.perf_event_max_sample_rate=100000",
                      "the kernel held sampling back for %.3f s, %.1f%% of the target's CPU time",
                      seconds_from_ns(status->throttled_ns), held * 100);
}

// The recorder knows why the kernel was hidden, and only the end of the recording how much that
// hid.
static void diagnose_hidden_kernel(const struct profile *profile, GPtrArray *diagnoses)
{
    if (!profile->recording->kernel_hidden)
        return;
    struct diagnosis *hidden = NULL;
    for (unsigned i = 0; i < diagnoses->len; i++)
        if (((struct diagnosis *)diagnoses->pdata[i])->code == CODE_KERNEL_HIDDEN)
            hidden = diagnoses->pdata[i];
    if (!hidden)
        hidden = diagnoses_add(diagnoses, CODE_KERNEL_HIDDEN, SEVERITY_INFO,
                               "record with sudo, or run: sudo sysctl kernel.perf_event_paranoid=1",
                               "time in the kernel was not sampled");
    const Result__Status *status = &profile->status;
    if (!status->user_ns && !status->system_ns)
        return;
    double share = share_of(status->system_ns, status->user_ns + status->system_ns);
    g_autofree char *cause = hidden->message;
    hidden->message =
        g_strdup_printf("the target spent %.3f s in the kernel, %.1f%% of its CPU time, unseen: %s",
                        seconds_from_ns(status->system_ns), share * 100, cause);
    hidden->severity =
        warn_if(share >= KERNEL_WARNING_SHARE && status->system_ns >= KERNEL_WARNING_NS);
}

void diagnose_recording(struct profile *profile, GPtrArray *diagnoses)
{
    const GPtrArray *stored = profile_records(profile, &result__diagnosis__descriptor);
    for (unsigned i = 0; i < MIN(stored->len, MOST_STORED); i++)
        diagnoses_add_stored(diagnoses, stored->pdata[i]);
    diagnose_file(profile, diagnoses);
    diagnose_target(profile, diagnoses);
    diagnose_losses(profile, diagnoses);
    diagnose_hidden_kernel(profile, diagnoses);
}

static void diagnose_truncation(struct selection *selection, GPtrArray *diagnoses)
{
    struct stack_census census = selection_census(selection);
    double share = share_of(census.truncated, census.truncated + census.whole);
    if (share < NOTABLE_SHARE || diagnoses_contain(diagnoses, CODE_STACKS_TRUNCATED))
        return;
    bool small_copies = strcmp(selection->profile->recording->capture, "bpf") != 0;
    diagnoses_add(
        diagnoses, CODE_STACKS_TRUNCATED, warn_if(share >= TRUNCATED_WARNING_SHARE),
        small_copies
            ? "record with 'sudo hotline record --capture bpf', which copies deep stacks whole, or "
              "build with "
              "-fno-omit-frame-pointer"
            : "see where they end with '--view top-down --function [truncated]', and build that "
              "code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer",
        "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
        " stacks (%.1f%%) were cut before their first frame: self times are right, but their outer "
        "callers' totals are too low",
        census.truncated, census.truncated + census.whole, share * 100);
}

// Missing lines and sources matter only to rows that are lines or files.
static bool concerns(const struct selection *selection, const Result__Diagnosis *diagnosis)
{
    enum code code = CODE_INTERNAL;
    code_from_name(diagnosis->code, &code);
    if (code == CODE_NO_LINE_INFO)
        return selection->query->group_by == GROUP_BY_FILE ||
               selection->query->group_by == GROUP_BY_LINE;
    return code != CODE_NO_SOURCE && code != CODE_SOURCE_CHANGED;
}

struct module_weight {
    uint64_t all, nameless;
};

static struct module_weight *weigh_modules(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const GArray *sums = selection_sums(selection, BY_STACK);
    struct module_weight *weights = g_new0(struct module_weight, profile->modules.count);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        const struct profile_location *location = profile_location_of(profile, stack->key);
        uint32_t function = profile_leaf(profile, stack->key)->function;
        weights[location->module].all += stack->sum.value;
        if (profile->functions.at[function].name[0] == '[')
            weights[location->module].nameless += stack->sum.value;
    }
    return weights;
}

static void diagnose_modules(struct selection *selection, GPtrArray *diagnoses)
{
    const GPtrArray *reports =
        profile_records(selection->profile, &result__module_report__descriptor);
    g_autofree struct module_weight *weights = reports->len ? weigh_modules(selection) : NULL;
    for (unsigned i = 0; i < reports->len; i++) {
        const Result__ModuleReport *report = reports->pdata[i];
        const struct module_weight *weight = &weights[report->module_id];
        for (size_t j = 0; j < MIN(report->n_diagnoses, MOST_OF_A_MODULE); j++) {
            const Result__Diagnosis *diagnosis = report->diagnoses[j];
            // A stripped module may well export all of its hot functions, as the vDSO does.
            bool is_about_names = g_str_equal(diagnosis->code, code_name(CODE_NO_SYMBOLS));
            uint64_t value = is_about_names ? weight->nameless : weight->all;
            if (share_of(value, selection_total(selection)->value) >= MODULE_MATTERS_SHARE &&
                concerns(selection, diagnosis))
                diagnoses_add_stored(diagnoses, diagnosis);
        }
    }
}

void diagnose_code(struct selection *selection, GPtrArray *diagnoses)
{
    diagnose_truncation(selection, diagnoses);
    diagnose_modules(selection, diagnoses);
}
