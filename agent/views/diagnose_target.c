#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "views/diagnoses.h"
#include "views/reply.h"

// Fewer than this say nothing about where time goes.
#define ENOUGH_SAMPLES 30
#define IDLE_SHARE 0.05
#define IDLE_AFTER_NS (450 * NS_PER_MS)
#define LIVE_IDLE_AFTER_NS (2 * NS_PER_S)
#define NEVER_RESUMED_NS (10 * NS_PER_MS)
#define PLACES_NAMED 3
// Frames of system code below the call in which a thread sleeps.
#define DEEPEST_CALL 256
#define FRAMES_NAMED 6
#define LAST_STACKS_NAMED 3
#define LAST_ROWS_SEARCHED 64

static const char *function_name(const struct profile *profile, uint32_t stack)
{
    return profile->functions.at[profile_leaf(profile, stack)->function].name;
}

static char *quoted_id(const struct profile *profile)
{
    return text_command_line((const char *[]){profile->id}, 1);
}

// The outermost function of a system library or the kernel below `user`, or NULL.
static const char *system_callee(const struct profile *profile, uint32_t stack, uint32_t user)
{
    const char *name = NULL;
    for (int step = 0; step < DEEPEST_CALL && stack != user; step++) {
        uint32_t location = profile->stacks.at[stack].location;
        const struct profile_function *function =
            &profile->functions
                 .at[profile_frame(profile, location, profile->locations.at[location].depth - 1)
                         .function];
        enum code_kind kind = profile->modules.at[function->module].code_kind;
        if (kind == KIND_SYSTEM || kind == KIND_KERNEL)
            name = function->name;
        stack = profile->stacks.at[stack].parent;
    }
    return name;
}

// "; 10 threads slept in tick (clock_nanosleep), 1 in main (pthread_join)"
static void describe_sleepers(struct profile *profile, GString *text)
{
    const GPtrArray *sleepers = profile_records(profile, &result__sleeper__descriptor);
    g_autoptr(json_t) counts = json_object();
    for (unsigned i = 0; i < sleepers->len; i++) {
        uint32_t stack = ((const Result__Sleeper *)sleepers->pdata[i])->stack_id;
        uint32_t user = profile_user_stack(profile, stack);
        const char *callee = system_callee(profile, stack, user);
        g_autofree char *place =
            g_strdup_printf(callee ? "%s (%s)" : "%s", function_name(profile, user), callee);
        json_object_set_new(counts, place,
                            json_integer(json_integer_value(json_object_get(counts, place)) + 1));
    }
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct ranked));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        g_array_append_vals(
            places,
            &(struct ranked){.number = json_number_value(json_object_iter_value(at)),
                             .index = names->len},
            1);
        g_ptr_array_add(names, (void *)json_object_iter_key(at));
    }
    reply_rank((struct ranked *)places->data, places->len, false);
    for (unsigned i = 0; i < MIN(places->len, PLACES_NAMED); i++) {
        const struct ranked *place = &g_array_index(places, struct ranked, i);
        const char *verb = place->number == 1 ? " thread slept" : " threads slept";
        g_string_append_printf(text, "%s %.0f%s in %s", i ? "," : ";", place->number, i ? "" : verb,
                               (char *)names->pdata[place->index]);
    }
    if (places->len > PLACES_NAMED)
        g_string_append_printf(text, ", and others in %u more places", places->len - PLACES_NAMED);
}

static void diagnose_idle(struct profile *profile, uint64_t cpu_ns, uint64_t samples,
                          GPtrArray *diagnoses)
{
    g_autoptr(GString) where = g_string_new(NULL);
    describe_sleepers(profile, where);
    g_autofree char *id = quoted_id(profile);
    struct diagnosis *idle = diagnoses_add(
        diagnoses, CODE_TARGET_IDLE, profile->waits->count ? SEVERITY_INFO : SEVERITY_WARNING,
        "put the target under load while recording, or record where it waits with: -a threading",
        "the target used %.3f s of CPU in %.1f s, which gave %" G_GUINT64_FORMAT " samples%s",
        seconds_from_ns(cpu_ns), seconds_from_ns(profile->elapsed_ns - profile->paused_ns), samples,
        where->str);
    if (profile->waits->count)
        diagnosis_set_fix(idle, "see what it waits for: hotline report %s --view waits", id);
}

static void diagnose_paused(const struct profile *profile, GPtrArray *diagnoses)
{
    bool live = profile->state == PROFILE_PAUSED;
    g_autofree char *id = quoted_id(profile);
    struct diagnosis *paused =
        diagnoses_add(diagnoses, CODE_ALWAYS_PAUSED, live ? SEVERITY_INFO : SEVERITY_WARNING,
                      "record without --start-paused, give a shorter --resume-after, or run "
                      "'hotline ctl resume' while it records",
                      "the recording %s paused for all of its %.1f s", live ? "has been" : "was",
                      seconds_from_ns(profile->elapsed_ns));
    if (live)
        diagnosis_set_fix(paused, "run: hotline ctl resume %s", id);
}

static void diagnose_few_samples(struct profile *profile, GPtrArray *diagnoses)
{
    const struct series *series = profile->events.at[profile->time_event].samples;
    uint64_t samples = profile_sample_count(profile);
    uint64_t cpu_ns = MAX(series->total.ns, profile->status.user_ns + profile->status.system_ns);
    uint64_t active_ns = profile->elapsed_ns - profile->paused_ns;
    bool live = profile->state <= PROFILE_PAUSED;
    bool saw_sleepers = profile_records(profile, &result__sleeper__descriptor)->len;
    bool long_enough =
        live ? active_ns >= LIVE_IDLE_AFTER_NS : active_ns >= IDLE_AFTER_NS || saw_sleepers;
    bool hardly_ran = (double)cpu_ns < IDLE_SHARE * (double)active_ns;
    // Starting a program costs some samples, however idle it then is.
    uint64_t enough = hardly_ran && saw_sleepers ? 5 * ENOUGH_SAMPLES : ENOUGH_SAMPLES;
    if (samples >= enough || profile->recording->lacks_time || profile->damaged_frames ||
        diagnoses_contain(diagnoses, CODE_TARGET_EXEC_FAILED))
        return;
    if (!samples && profile->paused_ns && active_ns < NEVER_RESUMED_NS + profile->paused_ns / 100)
        diagnose_paused(profile, diagnoses);
    else if (long_enough && hardly_ran && (profile->time_event || cpu_ns))
        diagnose_idle(profile, cpu_ns, samples, diagnoses);
    else if (profile->state == PROFILE_FINISHED && profile->time_event && samples < ENOUGH_SAMPLES)
        diagnoses_add(
            diagnoses, CODE_TARGET_TOO_SHORT, SEVERITY_WARNING,
            "give it more work or a longer --duration, run it in a loop, or sample faster with: "
            "--rate 10000",
            "the recording ended after %.3f s and %.3f s of CPU, which gave %" G_GUINT64_FORMAT
            " samples: too few to trust",
            seconds_from_ns(active_ns), seconds_from_ns(cpu_ns), samples);
}

// "alpha < left < main", without the kernel's part.
static char *describe_stack(struct profile *profile, uint32_t stack)
{
    GString *text = g_string_new(NULL);
    for (unsigned named = 0; stack && named < FRAMES_NAMED;
         stack = profile->stacks.at[stack].parent) {
        if (profile->modules.at[profile_location_of(profile, stack)->module].code_kind !=
                KIND_KERNEL &&
            stack != PROFILE_STACK_NO_USER)
            g_string_append_printf(text, "%s%s", named++ ? " < " : "",
                                   function_name(profile, stack));
    }
    return g_string_free(text, FALSE);
}

static void describe_last_stacks(struct profile *profile, GString *text)
{
    const struct series *series = profile->events.at[profile->time_event].samples;
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t back = 1; back <= MIN(series->count, LAST_ROWS_SEARCHED) &&
                          g_hash_table_size(named) < LAST_STACKS_NAMED;
         back++) {
        g_autofree char *stack =
            describe_stack(profile, series_stack(series, series->count - back));
        if (*stack && g_hash_table_add(named, g_strdup(stack)))
            g_string_append_printf(
                text, "%s%s",
                g_hash_table_size(named) == 1 ? "; its last samples were in " : ", and in ", stack);
    }
}

static const char *fix_for_exit(const Result__Status *status)
{
    enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127 };
    if (status->exit_signal == SIGKILL)
        return "if nobody killed it, look for the out-of-memory killer: sudo dmesg | grep -i "
               "'killed process'";
    if (status->exit_signal)
        return "run the same command in that folder under a debugger: gdb --args COMMAND";
    if (status->exit_code == NOT_EXECUTABLE || status->exit_code == NOT_FOUND)
        return "a program or library that it needs is missing or cannot be run: read its error "
               "output, and check --cwd and --env";
    return "read its error output; if it needs another folder, environment or user, give --cwd, "
           "--env or --user";
}

static void diagnose_exit(struct profile *profile, GPtrArray *diagnoses)
{
    const Result__Status *status = &profile->status;
    const Result__Recording *recording = profile->recording;
    if (!status->exited || (!status->exit_code && !status->exit_signal) ||
        diagnoses_contain(diagnoses, CODE_TARGET_FAILED) ||
        diagnoses_contain(diagnoses, CODE_TARGET_EXEC_FAILED))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *command =
        text_command_line((const char *const *)recording->command, recording->n_command);
    const char *signal_name = sigabbrev_np((int)MIN(status->exit_signal, NSIG));
    if (signal_name && status->exit_signal)
        g_string_printf(text, "was killed by SIG%s (%s)", signal_name,
                        sigdescr_np((int)status->exit_signal));
    else
        g_string_printf(text,
                        status->exit_signal ? "was killed by signal %u" : "exited with status %u",
                        status->exit_signal ? status->exit_signal : status->exit_code);
    g_string_append_printf(text, " after %.3f s, in the folder %s",
                           seconds_from_ns(status->elapsed_ns), recording->cwd);
    describe_last_stacks(profile, text);
    // Ctrl-C and kill are how a server is meant to end.
    bool asked_to = status->exit_signal == SIGINT || status->exit_signal == SIGTERM;
    diagnoses_add(diagnoses, CODE_TARGET_FAILED, asked_to ? SEVERITY_INFO : SEVERITY_WARNING,
                  asked_to ? "nothing, if you ended it: all samples up to then are kept"
                           : fix_for_exit(status),
                  "%s %s", command, text->str);
}

void diagnose_target(struct profile *profile, GPtrArray *diagnoses)
{
    diagnose_exit(profile, diagnoses);
    diagnose_few_samples(profile, diagnoses);
}
