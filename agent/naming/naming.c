#include <unistd.h>

#include "base/clock.h"
#include "naming/excerpts.h"
#include "naming/heat.h"
#include "symbols/mapped_elf.h"

#define CHOICE_INTERVAL_NS (400 * NS_PER_MS)
// Choosing takes no more than one part in this many of the time, however many stacks there are.
#define CHOICE_TIME_PARTS 200
#define WAIT_STEP_NS (50 * NS_PER_MS)
#define QUESTION_TIMEOUT_NS (10 * NS_PER_S)

static void module_free(void *data)
{
    struct module_state *module = data;
    if (!module)
        return;
    g_free((char *)module->description.name);
    g_free((char *)module->description.path);
    g_clear_pointer(&module->binary, binary_release);
    identity_unref(module->identity);
    g_free(module->download);
    g_array_unref(module->location_ids);
    g_bytes_unref(module->heard_report);
    g_bytes_unref(module->stored_report);
    g_ptr_array_unref(module->diagnoses);
    g_free(module);
}

static struct error *check_folders(const GPtrArray *folders, const char *option, bool may_map)
{
    for (unsigned i = 0; folders && i < folders->len; i++) {
        const char *given = folders->pdata[i], *mapped = may_map ? strchr(given, '=') : NULL;
        if (access(given, R_OK) != 0 && (!mapped || access(mapped + 1, R_OK) != 0))
            return error_new(CODE_USAGE, "name a folder that you can read", "%s %s: %m", option,
                             given);
    }
    return NULL;
}

struct error *naming_check_options(const struct naming_options *options)
{
    TRY(check_folders(options->symbol_folders, "--symbols", false));
    return check_folders(options->source_folders, "--sources", true);
}

struct naming *naming_create(struct result_writer *writer, const struct naming_options *options)
{
    struct naming *naming = g_new(struct naming, 1);
    *naming = (struct naming){
        .writer = writer,
        .symbolizer =
            symbolizer_create(broker_create(options->symbol_folders, options->source_folders)),
        .no_sources = options->no_sources,
        .data_limit_bytes = options->data_limit_bytes,
        .modules = g_ptr_array_new_with_free_func(module_free),
        .due = g_ptr_array_new(),
        .locations = g_array_new(false, true, sizeof(struct naming_location)),
        .heat = heat_create(),
        .excerpts = excerpts_create(),
    };
    return naming;
}

void naming_destroy(struct naming *naming)
{
    // A lane that hangs on a dead file system may yet wake and use the modules.
    if (!naming || !symbolizer_destroy(naming->symbolizer))
        return;
    g_ptr_array_unref(naming->modules);
    g_ptr_array_unref(naming->due);
    g_array_unref(naming->locations);
    heat_destroy(naming->heat);
    excerpts_destroy(naming->excerpts);
    g_free(naming);
}

void naming_add_module(struct naming *naming, const struct naming_module *told)
{
    if (naming_module_at(naming, told->id))
        return;
    struct module_state *module = g_new0(struct module_state, 1);
    module->kind = told->kind;
    module->binary = told->binary ? binary_hold(told->binary) : NULL;
    module->identity = told->identity ? identity_ref(told->identity) : NULL;
    module->target_uid = told->identity ? told->identity->uid : 0;
    module->files =
        (struct module_files){told->binary ? binary_fd(told->binary) : -1, told->identity};
    module->description = (struct module_description){
        .id = told->id,
        .name = g_strdup(told->name),
        .path = g_strdup(told->path ?: ""),
        .build_id = build_id_from(told->build_id, told->build_id_size),
        .state = told->binary ? told->binary->state : BINARY_MISSING,
    };
    struct stat status;
    if (fstat(module->files.binary_fd, &status) == 0)
        module->description.written_unix_ns = written_unix_ns(&status);
    module->description.has_file_offsets =
        told->kind == RESULT__MODULE_KIND__NATIVE && module->description.state != BINARY_READABLE;
    module->location_ids = g_array_new(false, false, sizeof(uint32_t));
    module->diagnoses = diagnoses_new();
    if (told->foreign || told->kind == RESULT__MODULE_KIND__ANONYMOUS)
        module->names_failures = MOST_FAILURES;
    if (told->id >= naming->modules->len)
        g_ptr_array_set_size(naming->modules, (int)told->id + 1);
    naming->modules->pdata[told->id] = module;
    if (told->foreign)
        naming_note_foreign_kernel(naming, module);
}

void naming_add_location(struct naming *naming, uint32_t location_id, uint32_t module_id,
                         uint64_t address)
{
    struct module_state *module = naming_module_at(naming, module_id);
    if (location_id >= naming->locations->len)
        g_array_set_size(naming->locations, location_id + 1);
    struct naming_location *location = naming_location_at(naming, location_id);
    if (!module || !location_id || location->module_id)
        return;
    *location = (struct naming_location){.module_id = module_id, .address = address};
    if (module->kind == RESULT__MODULE_KIND__JIT ||
        module->kind == RESULT__MODULE_KIND__INTERPRETED)
        return;
    g_array_append_val(module->location_ids, location_id);
    naming_make_due(naming, module);
}

void naming_add_stack(struct naming *naming, uint32_t stack_id, uint32_t parent_id,
                      uint32_t location_id)
{
    heat_add_stack(naming->heat, stack_id, parent_id, location_id);
}

void naming_count_sample(struct naming *naming, uint32_t stack_id)
{
    heat_count(naming->heat, stack_id, 1);
    naming->has_news = true;
}

void naming_name_location(struct naming *naming, uint32_t location_id,
                          const struct result_function *function, const char *path, uint32_t line,
                          struct identity *identity)
{
    struct result_line meaning = {result_writer_function(naming->writer, function),
                                  excerpts_file(naming, path), line};
    result_writer_symbols(naming->writer, location_id, &meaning, 1);
    if (location_id >= naming->locations->len ||
        !naming_location_at(naming, location_id)->module_id)
        return;
    struct naming_location *location = naming_location_at(naming, location_id);
    excerpts_reset_location(naming, location);
    if (identity)
        excerpts_add_line(naming, location, function, &meaning, identity);
}

static void advance_modules(struct naming *naming)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < naming->due->len; i++) {
        struct module_state *module = naming->due->pdata[i];
        module->is_due = naming_advance(naming, module);
        if (module->is_due)
            naming->due->pdata[kept++] = module;
    }
    g_ptr_array_set_size(naming->due, (int)kept);
}

static void choose_hottest(struct naming *naming)
{
    uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    naming->has_news = false;
    heat_spread(naming->heat, naming->locations);
    naming_reward_hot_modules(naming, heat_samples(naming->heat));
    excerpts_choose(naming, heat_samples(naming->heat));
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    naming->next_choice_ns = clock_now_ns() + MAX(CHOICE_INTERVAL_NS, cost_ns * CHOICE_TIME_PARTS);
}

static void take_answers(struct naming *naming, uint64_t timeout_ns)
{
    for (struct job *job = NULL; (job = symbolizer_collect(naming->symbolizer, timeout_ns));
         timeout_ns = 0) {
        naming_take(naming, job);
        job_free(job);
    }
}

void naming_poll(struct naming *naming)
{
    take_answers(naming, 0);
    if (naming->has_news && clock_now_ns() >= naming->next_choice_ns)
        choose_hottest(naming);
    advance_modules(naming);
}

// Downloads are waited for only at the end.
static bool awaits_answers(const struct naming *naming)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (symbolizer_open_jobs(naming->symbolizer, lane) &&
            (lane != LANE_DEBUGINFOD || naming->is_finishing))
            return true;
    return false;
}

void naming_settle(struct naming *naming, uint64_t timeout_ns)
{
    for (uint64_t start_ns = clock_now_ns();;) {
        advance_modules(naming);
        if (!naming->due->len && naming->has_news) {
            choose_hottest(naming);
            continue;
        }
        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (!awaits_answers(naming) || waited_ns >= timeout_ns)
            return;
        take_answers(naming, MIN(timeout_ns - waited_ns, WAIT_STEP_NS));
    }
}

void naming_finish(struct naming *naming, uint64_t timeout_ns)
{
    naming->is_finishing = naming->has_news = true;
    naming_settle(naming, timeout_ns);
    for (unsigned id = 0; id < naming->modules->len; id++) {
        struct module_state *module = naming_module_at(naming, id);
        if (!module)
            continue;
        if (module->named < module->location_ids->len && !module->is_left_alone)
            naming_note_trouble(naming, module, CODE_NO_SYMBOLS,
                                "was still being read when the recording ended");
        else if (module->is_due)
            naming_note_trouble(
                naming, module, CODE_NO_LINE_INFO,
                "has debug info that was still being read when the recording ended");
        else if (module->is_asking[LANE_DEBUGINFOD])
            naming_note_trouble(naming, module, CODE_NO_LINE_INFO,
                                "was still being sought on debuginfod when the recording ended");
        naming_name_by_module(naming, module);
    }
}

// NULL for a module that has no symbols to ask about.
static struct job *question_about(const struct naming *naming, uint32_t module_id,
                                  enum question kind)
{
    const struct module_state *module = naming_module_at(naming, module_id);
    return module && module->binary && module->names_failures < MOST_FAILURES
               ? job_new(LANE_NAMES, kind, &module->description, &module->files)
               : NULL;
}

// False if the job is not done in time; it is then no longer the caller's.
static bool wait_for(struct naming *naming, struct job *job)
{
    symbolizer_ask(naming->symbolizer, job);
    for (uint64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < QUESTION_TIMEOUT_NS;) {
        struct job *done = symbolizer_collect(naming->symbolizer, WAIT_STEP_NS);
        if (done == job)
            return true;
        if (done) {
            naming_take(naming, done);
            job_free(done);
        }
    }
    return false;
}

static void named_address_clear(void *named)
{
    g_free(((struct named_address *)named)->name);
}

GArray *naming_find_functions(struct naming *naming, uint32_t module_id, const char *pattern)
{
    GArray *found = g_array_new(false, false, sizeof(struct named_address));
    g_array_set_clear_func(found, named_address_clear);
    struct job *job = question_about(naming, module_id, ASK_FUNCTIONS);
    if (job)
        wire_string(job->question, pattern);
    if (!job || !wait_for(naming, job))
        return found;
    while (job->answer.left && !job->answer.failed) {
        struct named_address function = {g_utf8_make_valid(bytes_string(&job->answer), -1)};
        function.address = bytes_u64(&job->answer);
        function.size = bytes_u64(&job->answer);
        g_array_append_val(found, function);
    }
    job_free(job);
    return found;
}

char *naming_find_variable(struct naming *naming, uint32_t module_id, uint64_t address)
{
    struct job *job = question_about(naming, module_id, ASK_VARIABLE);
    if (job)
        wire_u64(job->question, address);
    if (!job || !wait_for(naming, job))
        return NULL;
    const char *name = bytes_string(&job->answer);
    char *valid = *name ? g_utf8_make_valid(name, -1) : NULL;
    job_free(job);
    return valid;
}
