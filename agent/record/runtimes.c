// Ties managed runtimes into a live recording.
#include "record/collector.h"
#include "record/managed.h"
#include "runtimes/launch.h"

struct state {
    struct managed *managed;
    enum runtime_kind adjusted;
};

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
    int python_map_fd = sampler ? bpf_sampler_map_fd(sampler, "python_processes") : -1;
    state->managed =
        managed_start(recording->pipeline, recording->writer, python_map_fd, state->adjusted);
    return NULL;
}

static void note(const struct state *state, const struct recording *recording, pid_t pid,
                 uint64_t mapped_addr)
{
    struct process *process = processes_find(pipeline_processes(recording->pipeline), pid);
    if (process && state->managed)
        runtimes_note(managed_runtimes(state->managed), process, mapped_addr);
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    note(state, recording, (pid_t)pid, 0);
}

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    if (record->kind == RECORD_MAPPING)
        note(state, recording, record->pid, record->mapping.file.start);
    else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT)
        note(state, recording, record->pid, 0);
}

static void poll_runtimes(void *data, struct recording *recording)
{
    const struct state *state = data;
    if (state->managed && !recording->paused)
        runtimes_poll(managed_runtimes(state->managed));
}

static void finish(void *data)
{
    struct state *state = data;
    g_clear_pointer(&state->managed, managed_finish);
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
