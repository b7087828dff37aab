// --count-calls auto. Functions are probed one at a time, so that a costly one slows the target
// only until the next look.
#include "base/clock.h"
#include "naming/hottest.h"
#include "record/calls/state.h"

#define SAMPLES_TO_CHOOSE 300
#define LEAST_SHARE 0.02
#define MOST_FUNCTIONS 10
#define TRIAL_NS (40 * NS_PER_MS)
// Of one CPU, for each function.
#define MOST_COST 0.02

static void back_off(struct calls *calls, uint64_t now_ns)
{
    calls_take_counts(calls, true);
    for (unsigned i = 0; i < calls->counted->len; i++) {
        struct counted *counted = &g_array_index(calls->counted, struct counted, i);
        if (!counted->is_automatic || counted->end_ns)
            continue;
        double cost_ns = (double)(counted->calls * counted->hit_ns);
        if (cost_ns > MOST_COST * (double)MAX(now_ns - counted->start_ns, TRIAL_NS)) {
            counted->end_ns = now_ns;
            call_probes_detach(calls->probes, i);
        }
    }
}

void calls_step_automatic(struct calls *calls, struct recording *recording)
{
    back_off(calls, clock_now_ns());
    if (!calls->candidates && recording->samples >= SAMPLES_TO_CHOOSE) {
        calls->candidates =
            naming_hottest_functions(pipeline_naming(recording->pipeline), LEAST_SHARE);
        g_array_set_size(calls->candidates, MIN(calls->candidates->len, MOST_FUNCTIONS));
        for (unsigned i = 0; i < calls->candidates->len; i++) {
            const struct hot_function *hot =
                &g_array_index(calls->candidates, struct hot_function, i);
            call_probes_hit_ns(calls->probes, hot->binary, hot->function.address);
        }
    }
    // A new probe would have to wait for the kernel to finish removing one.
    if (!calls->candidates || calls->candidates->len == 0 ||
        call_probes_are_detaching(calls->probes))
        return;
    const struct hot_function *hot = &g_array_index(calls->candidates, struct hot_function, 0);
    struct counted *counted =
        calls_add_function(calls, hot->module_id, hot->binary, &hot->function);
    if (counted) {
        counted->is_automatic = true;
        counted->hit_ns = call_probes_hit_ns(calls->probes, hot->binary, hot->function.address);
        calls_probe_living(calls, recording);
        counted->start_ns = clock_now_ns();
    }
    g_array_remove_index(calls->candidates, 0);
}
