// Ties managed runtimes into a recording, and writes their functions to its result.
#include "runtimes/runtimes.h"
#include "record/collector.h"
#include "record/stack_builder.h"
#include "runtimes/launch.h"

// Reserved addresses count up from 1, and those of defined functions lie above them.
#define DEFINED_ADDRESS_BIT (UINT64_C(1) << 62)
#define DIGEST_DIGITS 15

struct state {
    struct recording *recording;
    struct runtimes *runtimes;
    enum runtime_kind adjusted;
    uint64_t last_reserved;
    uint32_t last_defined_id;
};

static uint32_t find_module(void *context, const char *name, bool is_interpreted)
{
    const struct state *state = context;
    struct naming_module module = {
        .kind = is_interpreted ? RESULT__MODULE_KIND__INTERPRETED : RESULT__MODULE_KIND__JIT,
        .name = name,
        .path = name,
    };
    return stack_builder_add_module(pipeline_stack_builder(state->recording->pipeline), module);
}

static uint32_t location_of(const struct function_sink *sink, uint64_t address)
{
    const struct state *state = sink->context;
    return stack_builder_location(pipeline_stack_builder(state->recording->pipeline),
                                  sink->module_id, address);
}

static void name_location(const struct function_sink *sink, uint32_t location_id,
                          const struct managed_function *function, uint32_t line)
{
    const struct recording *recording = ((const struct state *)sink->context)->recording;
    struct result_function written = {
        .module_id = sink->module_id,
        .name = function->name,
        .full_name = function->full_name,
        .file_id = result_writer_file(recording->writer, function->path),
        .line = function->first_line,
    };
    naming_name_location(pipeline_naming(recording->pipeline), location_id, &written,
                         function->path, line, process_identity(sink->process));
}

// The address is a digest, so the same function is one location in every process and every tier.
static uint64_t define(const struct function_sink *sink, const struct managed_function *function,
                       uint32_t line)
{
    struct state *state = sink->context;
    g_autofree char *key =
        g_strdup_printf("%u %u %s\n%s", line, function->first_line,
                        function->full_name ?: function->name, function->path ?: "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, key, -1);
    digest[DIGEST_DIGITS] = '\0';
    uint64_t address = DEFINED_ADDRESS_BIT | g_ascii_strtoull(digest, NULL, 16);
    uint32_t location_id = location_of(sink, address);
    if (location_id > state->last_defined_id) {
        state->last_defined_id = location_id;
        name_location(sink, location_id, function, line);
    }
    return address;
}

static void name_reserved(const struct function_sink *sink, uint64_t address,
                          const struct managed_function *function)
{
    name_location(sink, location_of(sink, address), function, function->first_line);
}

static uint64_t reserve(const struct function_sink *sink)
{
    uint64_t address = ++((struct state *)sink->context)->last_reserved;
    name_reserved(sink, address, &(struct managed_function){UNNAMED_FUNCTION});
    return address;
}

static bool wanted(const struct recording *recording)
{
    return recording->options->runtime == RUNTIME_AUTO;
}

static void prepare_launch(void *data, struct recording *recording,
                           struct launch_settings *settings)
{
    struct state *state = data;
    state->adjusted =
        runtime_launch_adjust(settings->words, settings->env, settings->cwd, recording->diagnoses);
}

static struct error *start(void *data, struct recording *recording)
{
    struct state *state = data;
    const struct bpf_sampler *sampler = capture_bpf(recording->capture);
    state->recording = recording;
    state->runtimes = runtimes_create(
        (struct function_sink){find_module, define, reserve, name_reserved, state},
        sampler ? bpf_sampler_map_fd(sampler, "python_processes") : -1, state->adjusted);
    stack_builder_use_runtimes(pipeline_stack_builder(recording->pipeline), state->runtimes);
    return NULL;
}

static void note(struct state *state, pid_t pid, uint64_t mapped_addr)
{
    struct process *process = processes_find(pipeline_processes(state->recording->pipeline), pid);
    if (process && state->runtimes)
        runtimes_note(state->runtimes, process, mapped_addr);
}

static void add_process(void *state, G_GNUC_UNUSED struct recording *recording, uint32_t pid)
{
    note(state, (pid_t)pid, 0);
}

static void observe(void *state, G_GNUC_UNUSED struct recording *recording,
                    const struct capture_record *record)
{
    if (record->kind == RECORD_MAPPING)
        note(state, record->pid, record->mapping.file.start);
    else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT)
        note(state, record->pid, 0);
}

static void poll_runtimes(void *data, struct recording *recording)
{
    const struct state *state = data;
    if (state->runtimes && !recording->paused)
        runtimes_poll(state->runtimes);
}

static void finish(void *data)
{
    struct state *state = data;
    if (!state->runtimes)
        return;
    stack_builder_use_runtimes(pipeline_stack_builder(state->recording->pipeline), NULL);
    runtimes_destroy(g_steal_pointer(&state->runtimes), state->recording->diagnoses);
}

static void flush(void *state, struct recording *recording, G_GNUC_UNUSED uint64_t now_ns)
{
    if (recording->stop_reason)
        finish(state);
}

const struct collector_type runtimes_collector = {
    .state_size = sizeof(struct state),
    .wanted = wanted,
    .prepare_launch = prepare_launch,
    .start = start,
    .add_process = add_process,
    .observe = observe,
    .poll = poll_runtimes,
    .flush = flush,
    .destroy = finish,
};
