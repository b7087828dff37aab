// --count-calls: finds the functions in each module of the target, and keeps probes on them.
#include "base/clock.h"
#include "host/proc.h"
#include "record/calls/files.h"
#include "record/calls/state.h"
#include "record/collector.h"
#include "record/stack_builder.h"
#include "runtimes/launch.h"

// Each takes tens of milliseconds to remove.
#define MOST_ATTACHMENTS 512
// What processes outside the target may be made to pay, in all: some tens of milliseconds.
#define MOST_STRANGERS_HITS 10000

static void counted_clear(void *item)
{
    struct counted *counted = item;
    g_free(counted->name);
    binary_release(counted->binary);
    g_hash_table_unref(counted->pids);
}

struct counted *calls_add_function(struct calls *calls, uint32_t module_id, struct binary *binary,
                                   const struct named_address *function)
{
    for (unsigned i = 0; i < calls->counted->len; i++) {
        const struct counted *known = &g_array_index(calls->counted, struct counted, i);
        if (known->module_id == module_id && known->elf_addr == function->address)
            return NULL;
    }
    if (calls->counted->len == CALL_COUNTERS) {
        calls->hit_limit = true;
        return NULL;
    }
    struct counted counted = {
        .name = g_strdup(function->name),
        .binary = binary_hold(binary),
        .module_id = module_id,
        .elf_addr = function->address,
        .start_ns = clock_now_ns(),
        .pids = g_hash_table_new(NULL, NULL),
    };
    g_array_append_val(calls->counted, counted);
    return &g_array_index(calls->counted, struct counted, calls->counted->len - 1);
}

static void search_module(struct calls *calls, struct recording *recording, uint32_t module_id,
                          struct binary *binary)
{
    if (!g_hash_table_add(calls->searched, GUINT_TO_POINTER(module_id)))
        return;
    for (unsigned i = 0; i < calls->patterns->len; i++) {
        g_autoptr(GArray) found = naming_find_functions(pipeline_naming(recording->pipeline),
                                                        module_id, calls->patterns->pdata[i]);
        for (unsigned j = 0; j < found->len; j++) {
            calls_add_function(calls, module_id, binary,
                               &g_array_index(found, struct named_address, j));
            g_hash_table_remove(calls->unmatched, calls->patterns->pdata[i]);
        }
    }
}

// A probe for every process is in place in a child from its first instruction, but slows whoever
// else runs the file. That is risked only for a launched command's own files, and only until
// someone else does.
static bool probes_everywhere(const struct calls *calls, const struct recording *recording,
                              const struct counted *counted)
{
    static const char *const shared[] = {"/usr/", "/lib",   "/bin/", "/sbin/",
                                         "/opt/", "/snap/", "/nix/"};
    bool is_own = recording->target.kind == TARGET_COMMAND && !counted->is_automatic &&
                  !calls->spares_strangers;
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        is_own &= !g_str_has_prefix(counted->binary->path, shared[i]);
    return is_own || recording->target.kind == TARGET_SYSTEM;
}

// True if it added a probe.
static bool probe(struct calls *calls, struct recording *recording, unsigned index, pid_t pid)
{
    struct counted *counted = &g_array_index(calls->counted, struct counted, index);
    pid = probes_everywhere(calls, recording, counted) ? EVERY_PROCESS : pid;
    if (counted->end_ns || counted->has_failed ||
        g_hash_table_contains(counted->pids, GINT_TO_POINTER(pid)))
        return false;
    if (calls->attachments == MOST_ATTACHMENTS) {
        calls->hit_limit = true;
        return false;
    }
    calls->attachments++;
    g_hash_table_add(counted->pids, GINT_TO_POINTER(pid));
    AUTO_ERROR error =
        call_probes_attach(calls->probes, index, counted->binary, counted->elf_addr, pid);
    counted->has_failed = error != NULL;
    if (error)
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING, error->fix,
                      "The calls of %s are not counted: %s.", counted->name, error->message);
    return !error;
}

static bool probe_binary(struct calls *calls, struct recording *recording, struct process *process,
                         struct binary *binary)
{
    if (!binary || binary->state != BINARY_READABLE || binary->is_vdso)
        return false;
    uint32_t module_id =
        stack_builder_module(pipeline_stack_builder(recording->pipeline), process, binary);
    search_module(calls, recording, module_id, binary);
    bool added = false;
    for (unsigned i = 0; i < calls->counted->len; i++)
        if (g_array_index(calls->counted, struct counted, i).module_id == module_id)
            added |= probe(calls, recording, i, process->pid);
    return added;
}

static bool probe_process(struct calls *calls, struct recording *recording, pid_t pid)
{
    struct process *process = processes_get(pipeline_processes(recording->pipeline), pid);
    bool added = false;
    for (unsigned i = 0; i < process->mappings->len; i++)
        added |= probe_binary(calls, recording, process,
                              g_array_index(process->mappings, struct mapping, i).binary);
    return added;
}

void calls_probe_living(struct calls *calls, struct recording *recording)
{
    g_autoptr(GArray) pids = recording->target.kind == TARGET_SYSTEM
                                 ? proc_all_pids()
                                 : members_living(recording->members);
    for (unsigned i = 0; i < pids->len; i++)
        probe_process(calls, recording, (pid_t)g_array_index(pids, uint32_t, i));
}

static void prepare_launch(void *state, G_GNUC_UNUSED struct recording *recording,
                           struct launch_settings *settings)
{
    struct calls *calls = state;
    calls->programs = calls_programs_of_launch(settings);
    calls->library_path = g_strdup(runtime_launch_variable(settings->env, "LD_LIBRARY_PATH"));
}

static struct error *start(void *state, struct recording *recording)
{
    struct calls *calls = state;
    calls->patterns = g_ptr_array_new();
    calls->unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    calls->searched = g_hash_table_new(NULL, NULL);
    calls->counted = g_array_new(FALSE, FALSE, sizeof(struct counted));
    g_array_set_clear_func(calls->counted, counted_clear);
    const GPtrArray *given = recording->options->count_calls;
    for (unsigned i = 0; i < given->len; i++) {
        if (g_ascii_strcasecmp(given->pdata[i], "auto") == 0)
            calls->is_automatic = true;
        else if (g_hash_table_add(calls->unmatched, given->pdata[i]))
            g_ptr_array_add(calls->patterns, given->pdata[i]);
    }
    const struct bpf_sampler *sampler = capture_bpf(recording->capture);
    bool everything = recording->target.kind == TARGET_SYSTEM;
    AUTO_ERROR error =
        sampler
            ? call_probes_create(sampler, everything, recording->launch.pid, &calls->probes)
            : error_new(
                  CODE_CALL_COUNTING,
                  "record as root, with the bpf source: sudo hotline record --count-calls ...",
                  "that takes uprobes and the bpf source, and this recording has the perf source");
    if (error)
        diagnoses_add(recording->diagnoses, CODE_CALL_COUNTING, SEVERITY_WARNING, error->fix,
                      "Calls are not counted: %s.", error->message);
    else if (everything)
        calls_probe_living(calls, recording);
    return NULL;
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    struct calls *calls = state;
    if (calls->probes && (pid_t)pid != recording->launch.pid) {
        calls->was_late |= probe_process(calls, recording, (pid_t)pid) && recording->start_ns;
    } else if (calls->probes && calls->patterns->len) {
        g_autoptr(GPtrArray) binaries =
            calls_files_of_launch(recording, calls->programs, calls->library_path);
        struct process *process =
            processes_get(pipeline_processes(recording->pipeline), (pid_t)pid);
        for (unsigned i = 0; i < binaries->len; i++)
            probe_binary(calls, recording, process, binaries->pdata[i]);
    }
}

static void observe(void *state, struct recording *recording, const struct capture_record *record)
{
    struct calls *calls = state;
    if (!calls->probes)
        return;
    if (record->kind == RECORD_FORK && record->pid == record->tid) {
        for (unsigned i = 0; i < calls->counted->len; i++)
            g_hash_table_remove(g_array_index(calls->counted, struct counted, i).pids,
                                GINT_TO_POINTER(record->pid));
        calls->was_late |= probe_process(calls, recording, record->pid);
    } else if (record->kind == RECORD_MAPPING && record->mapping.executable) {
        struct process *process =
            processes_get(pipeline_processes(recording->pipeline), record->pid);
        const struct mapping *mapping = process_mapping_at(process, record->mapping.file.start);
        calls->was_late |= mapping && probe_binary(calls, recording, process, mapping->binary);
    }
}

void calls_take_counts(struct calls *calls, bool count)
{
    for (unsigned i = 0; i < calls->counted->len; i++) {
        struct counted *counted = &g_array_index(calls->counted, struct counted, i);
        uint64_t now = call_probes_count(calls->probes, i);
        counted->calls += count && !counted->end_ns ? now - counted->seen_count : 0;
        counted->seen_count = now;
    }
}

static void set_paused(void *state, G_GNUC_UNUSED struct recording *recording, bool paused)
{
    calls_take_counts(state, paused);
}

static void spare_strangers(struct calls *calls, struct recording *recording)
{
    calls->spares_strangers = true;
    drain_catch_up(capture_drain(recording->capture));
    calls_probe_living(calls, recording);
    for (unsigned i = 0; i < calls->counted->len; i++)
        call_probes_narrow(calls->probes, i);
}

static void poll_probes(void *state, struct recording *recording)
{
    struct calls *calls = state;
    if (!calls->probes)
        return;
    if (!calls->spares_strangers && recording->target.kind == TARGET_COMMAND &&
        call_probes_strangers_hits(calls->probes) > MOST_STRANGERS_HITS)
        spare_strangers(calls, recording);
    if (calls->is_automatic && !recording->paused)
        calls_step_automatic(calls, recording);
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct calls *calls = state;
    calls_take_counts(calls, !recording->paused);
    for (unsigned i = 0; i < calls->counted->len; i++) {
        struct counted *counted = &g_array_index(calls->counted, struct counted, i);
        if (counted->has_failed || g_hash_table_size(counted->pids) == 0)
            continue;
        if (counted->calls && !counted->hit_ns)
            counted->hit_ns = call_probes_hit_ns(calls->probes, counted->binary, counted->elf_addr);
        Result__CallCount message = RESULT__CALL_COUNT__INIT;
        message.location_id = stack_builder_location(pipeline_stack_builder(recording->pipeline),
                                                     counted->module_id, counted->elf_addr);
        message.calls = counted->calls;
        message.start_ns = pipeline_time(recording->pipeline, counted->start_ns);
        message.end_ns =
            pipeline_time(recording->pipeline, counted->end_ns ? counted->end_ns : now_ns);
        message.overhead_ns = counted->calls * counted->hit_ns;
        result_writer_add(recording->writer, &message.base, RESULT_ONCE);
    }
    if (calls->probes && recording->stop_reason)
        calls_diagnose(calls, recording, now_ns);
}

static void destroy(void *state)
{
    struct calls *calls = state;
    call_probes_destroy(calls->probes);
    g_clear_pointer(&calls->patterns, g_ptr_array_unref);
    g_clear_pointer(&calls->unmatched, g_hash_table_unref);
    g_clear_pointer(&calls->searched, g_hash_table_unref);
    g_clear_pointer(&calls->counted, g_array_unref);
    g_clear_pointer(&calls->candidates, g_array_unref);
    g_clear_pointer(&calls->programs, g_ptr_array_unref);
    g_free(calls->library_path);
}

static bool wanted(const struct recording *recording)
{
    return recording->options->count_calls && recording->options->count_calls->len;
}

const struct collector_type calls_collector = {
    .state_size = sizeof(struct calls),
    .wanted = wanted,
    .prepare_launch = prepare_launch,
    .start = start,
    .add_process = add_process,
    .observe = observe,
    .set_paused = set_paused,
    .poll = poll_probes,
    .flush = flush,
    .destroy = destroy,
};
