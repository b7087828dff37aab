// For the doctor: a module is reported on only if a stack passes through it, so this makes a stack
// of one frame in every binary that an attached process has mapped.
#include "base/clock.h"
#include "record/collector.h"

static bool wanted(const struct recording *recording)
{
    return recording->options->every_module && !recording->options->command;
}

static void add_process(G_GNUC_UNUSED void *state, struct recording *recording, uint32_t pid)
{
    const GArray *mappings =
        processes_get(pipeline_processes(recording->pipeline), (pid_t)pid)->mappings;
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        struct captured_stacks stacks = {
            .has_user = true,
            .user.registers = {.architecture = ARCHITECTURE_NATIVE, .pc = mapping->start},
        };
        if (mapping->binary)
            pipeline_stack(recording->pipeline, (pid_t)pid, (pid_t)pid, clock_now_ns(), &stacks);
    }
}

const struct collector_type census_collector = {.wanted = wanted, .add_process = add_process};
