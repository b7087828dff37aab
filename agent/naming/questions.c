#include "base/clock.h"
#include "naming/excerpts.h"
#include "naming/heat.h"
#include "symbols/download.h"

#define MOST_NAMES_AT_ONCE 16384
#define MOST_LINES_AT_ONCE 2048
// Plain names are only asked for if lines take longer than this, so most are written only once.
#define PATIENCE_WITH_LINES_NS (200 * NS_PER_MS)

// What takes tens of milliseconds is done only for a hot module: one with a large share of the
// samples, with many samples, or with some in a long recording.
#define WARM_SAMPLES 3
#define HOT_PERCENT 8
#define HOT_FEWEST_SAMPLES 20
#define HOT_MANY_SAMPLES 300
#define LONG_RECORDING_SAMPLES 10000

static struct job *job_for(struct module_state *module, enum lane lane, enum question kind)
{
    module->is_asking[lane] = true;
    return job_new(lane, kind, &module->description, &module->files);
}

static enum lane names_lane(const struct module_state *module)
{
    return module->kind == RESULT__MODULE_KIND__KERNEL ? LANE_KERNEL : LANE_NAMES;
}

static void ask_report(struct naming *naming, struct module_state *module, enum lane lane)
{
    struct job *job = job_for(module, lane, ASK_REPORT);
    wire_u8(job->question, module->package_search);
    symbolizer_ask(naming->symbolizer, job);
}

static void ask_chains(struct naming *naming, struct module_state *module, enum question kind)
{
    bool with_lines = kind == ASK_LINES;
    struct job *job = job_for(module, with_lines ? LANE_DETAILS : names_lane(module), kind);
    job->first = with_lines ? module->detailed : module->named;
    job->count = MIN(module->location_ids->len - job->first,
                     with_lines ? MOST_LINES_AT_ONCE : MOST_NAMES_AT_ONCE);
    for (uint32_t i = job->first; i < job->first + job->count; i++)
        wire_u64(
            job->question,
            naming_location_at(naming, g_array_index(module->location_ids, uint32_t, i))->address);
    symbolizer_ask(naming->symbolizer, job);
}

static void ask_debuginfod(struct naming *naming, struct module_state *module)
{
    if (module->description.asked_debuginfod || module->level == LEVEL_LINES ||
        module->earlier_level == LEVEL_LINES || module->kind != RESULT__MODULE_KIND__NATIVE ||
        !module->description.build_id.size || !download_is_configured())
        return;
    module->description.asked_debuginfod = true;
    struct job *job = job_for(module, LANE_DEBUGINFOD, ASK_DEBUGINFOD);
    wire_string(job->question, "");
    symbolizer_ask(naming->symbolizer, job);
}

bool naming_advance(struct naming *naming, struct module_state *module)
{
    uint32_t count = module->location_ids->len;
    if (module->names_failures >= MOST_FAILURES) {
        naming_name_by_module(naming, module);
        return false;
    }
    if (!module->has_report) {
        if (!module->is_asking[names_lane(module)])
            ask_report(naming, module, names_lane(module));
        return true;
    }
    ask_debuginfod(naming, module);
    if (module->is_left_alone)
        return false;
    if (module->lines_are_costly && naming->is_resolving)
        module->has_lines = true;

    bool awaits_lines = naming_reads_lines(module) && module->detailed < count;
    if (awaits_lines && !module->is_asking[LANE_DETAILS]) {
        ask_chains(naming, module, ASK_LINES);
        module->lines_asked_ns = module->lines_asked_ns ?: clock_now_ns();
    }
    if (!awaits_lines)
        module->lines_asked_ns = 0;
    bool is_patient =
        awaits_lines &&
        (naming->is_resolving || clock_now_ns() - module->lines_asked_ns < PATIENCE_WITH_LINES_NS);
    if (module->named < count && !is_patient && !module->is_asking[names_lane(module)])
        ask_chains(naming, module, ASK_NAMES);
    return awaits_lines || module->named < count;
}

void naming_make_due(struct naming *naming, struct module_state *module)
{
    if (!module->is_due)
        g_ptr_array_add(naming->due, module);
    module->is_due = true;
}

static void reward(struct naming *naming, struct module_state *module, bool is_hot)
{
    enum package_search search = is_hot ? SEARCH_ALL_PACKAGES : SEARCH_LIKELY_PACKAGES;
    if (is_hot && module->lines_are_costly && !module->has_lines) {
        module->has_lines = true;
        naming_make_due(naming, module);
    }
    if (module->kind == RESULT__MODULE_KIND__NATIVE && module->has_report &&
        module->level < LEVEL_LINES && module->package_search < search && !module->is_left_alone &&
        !module->is_asking[LANE_NAMES]) {
        module->package_search = search;
        ask_report(naming, module, LANE_NAMES);
    }
}

void naming_reward_hot_modules(struct naming *naming, uint64_t samples)
{
    g_autofree uint64_t *self = heat_by_module(naming->locations, naming->modules->len);
    uint64_t hot = samples >= LONG_RECORDING_SAMPLES
                       ? HOT_FEWEST_SAMPLES
                       : CLAMP(samples * HOT_PERCENT / 100, HOT_FEWEST_SAMPLES, HOT_MANY_SAMPLES);
    for (unsigned id = 1; id < naming->modules->len; id++)
        if (self[id] >= MAX(WARM_SAMPLES, MIN(hot, samples / 100)))
            reward(naming, naming_module_at(naming, id), self[id] >= hot);
}

// The search starts over, with or without a new file, so that its report tells of debuginfod.
static void take_download(struct module_state *module, struct job *job)
{
    const char *path = bytes_string(&job->answer);
    module->description.version++;
    module->has_report = false;
    if (!*path)
        return;
    module->files.debug_download = module->download = g_strdup(path);
    module->named = module->detailed = 0;
}

static void count_failure(struct naming *naming, struct module_state *module, enum lane lane)
{
    if (lane == LANE_DETAILS && ++module->details_failures == MOST_FAILURES)
        naming_note_trouble(naming, module, CODE_NO_LINE_INFO,
                            "has debug info that could not be read: it is damaged, or too slow");
    if (lane != LANE_DETAILS && ++module->names_failures == MOST_FAILURES)
        naming_note_trouble(naming, module, CODE_NO_SYMBOLS,
                            "has no names: it is damaged, or the symbolizer could not run");
}

void naming_take(struct naming *naming, struct job *job)
{
    if (job->kind == ASK_CODE || job->kind == ASK_SOURCE || job->is_about_source) {
        excerpts_take(naming, job);
        return;
    }
    if (job->kind == ASK_FUNCTIONS || job->kind == ASK_VARIABLE)
        return;
    struct module_state *module = naming_module_at(naming, job->module_id);
    module->is_asking[job->lane] = false;
    naming_make_due(naming, module);
    if (job->kind == ASK_DEBUGINFOD) {
        take_download(module, job);
        return;
    }
    if (job->version != module->description.version)
        return;
    if (job->kind != ASK_NAMES)
        naming_take_report(naming, module, job);
    if (job->kind == ASK_REPORT ? job->answer.failed : !naming_take_chains(naming, module, job))
        count_failure(naming, module, job->lane);
}
