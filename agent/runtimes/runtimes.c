#include "runtimes/runtimes.h"

#include "runtimes/jit.h"
#include "runtimes/python.h"
#include "runtimes/python_build.h"

// What touches less of the samples than this is not worth a diagnosis.
#define SHARE_THAT_MATTERS 0.02

struct managed_process {
    struct runtimes *runtimes;
    struct process *process;
    uint64_t mapping_changes;
    enum runtime_kind kind;
    enum python_support python_support;
    struct jit *jit;
    struct python *python;
};

struct runtimes {
    struct function_sink sink;
    int python_map_fd;
    enum runtime_kind adjusted;
    GHashTable *processes;     // a set of struct managed_process
    GHashTable *python_builds; // by binary
    GArray *frames;
    uint64_t samples, python_samples[PYTHON_SUPPORTED + 1]; // the latter only without its frames
    struct jit_tally tallies[RUNTIME_KINDS];
};

struct runtimes *runtimes_create(struct function_sink sink, int python_map_fd,
                                 enum runtime_kind adjusted)
{
    struct runtimes *runtimes = g_new(struct runtimes, 1);
    *runtimes = (struct runtimes){
        .sink = sink,
        .python_map_fd = python_map_fd,
        .adjusted = adjusted,
        .processes = g_hash_table_new(NULL, NULL),
        .python_builds = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .frames = g_array_new(false, false, sizeof(struct frame)),
    };
    return runtimes;
}

static void forget_process(void *data)
{
    struct managed_process *managed = data;
    g_clear_pointer(&managed->jit, jit_destroy);
    g_clear_pointer(&managed->python, python_destroy);
    g_hash_table_remove(managed->runtimes->processes, managed);
    managed->process->runtime = NULL;
    g_free(managed);
}

static struct jit *jit_of(struct managed_process *managed)
{
    struct runtimes *runtimes = managed->runtimes;
    if (!managed->jit) {
        struct jit_settings settings = {
            .kind = managed->kind,
            .was_adjusted = managed->kind && managed->kind == runtimes->adjusted,
            .sink = &runtimes->sink,
            .tally = &runtimes->tallies[managed->kind],
        };
        managed->jit = jit_create(managed->process, &settings);
    }
    return managed->jit;
}

static void examine_mapping(struct managed_process *managed, const struct mapping *mapping)
{
    struct runtimes *runtimes = managed->runtimes;
    if (!mapping || !mapping->binary)
        return;
    if (managed->kind == RUNTIME_OTHER)
        managed->kind = runtime_kind_of(mapping->binary->name);
    // Even one that is never sampled leaves the files that we asked for.
    if (managed->kind && managed->kind == runtimes->adjusted)
        jit_of(managed);

    struct python_build *build = g_hash_table_lookup(runtimes->python_builds, mapping->binary);
    if (!build) {
        build = g_new(struct python_build, 1);
        *build = python_build_of(mapping->binary);
        g_hash_table_insert(runtimes->python_builds, mapping->binary, build);
    }
    managed->python_support = MAX(managed->python_support, build->support);
    if (build->support == PYTHON_SUPPORTED && !managed->python && runtimes->python_map_fd >= 0) {
        struct python_process located = python_build_locate(build, managed->process, mapping);
        managed->python =
            python_create(managed->process, &located, runtimes->python_map_fd, &runtimes->sink);
    }
}

static struct managed_process *examine(struct runtimes *runtimes, struct process *process,
                                       uint64_t mapped_addr)
{
    struct managed_process *managed = process->runtime;
    if (!managed) {
        managed = process->runtime = g_new(struct managed_process, 1);
        *managed = (struct managed_process){runtimes, process, .mapping_changes = UINT64_MAX};
        process->runtime_destroy = forget_process;
        g_hash_table_add(runtimes->processes, managed);
    }
    if (mapped_addr && managed->mapping_changes + 1 == process->mapping_changes) {
        examine_mapping(managed, process_mapping_at(process, mapped_addr));
    } else if (managed->mapping_changes != process->mapping_changes) {
        for (unsigned i = 0; i < process->mappings->len; i++)
            examine_mapping(managed, &g_array_index(process->mappings, struct mapping, i));
    }
    managed->mapping_changes = process->mapping_changes;
    return managed;
}

void runtimes_note(struct runtimes *runtimes, struct process *process, uint64_t mapped_addr)
{
    // At once, while its files are still there and its pid is still its own.
    if (process->has_exited && process->runtime)
        forget_process(process->runtime);
    else if (!process->has_exited)
        examine(runtimes, process, mapped_addr);
}

static bool has_anonymous_code(const struct process *process, const struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        if (!walk->frames[i].binary && process_mapping_at(process, walk->frames[i].address))
            return true;
    }
    return false;
}

void runtimes_rewrite(struct runtimes *runtimes, struct process *process, uint64_t time_ns,
                      const struct snapshot *snapshot, struct walk *walk)
{
    if (process->has_exited)
        return;
    struct managed_process *managed = examine(runtimes, process, 0);
    runtimes->samples++;

    bool has_python = managed->python && (snapshot->interpreter_size || snapshot->blocked_tid);
    bool has_jit = has_anonymous_code(process, walk);
    // With -X perf, Python names its functions as a JIT compiler would.
    runtimes->python_samples[managed->python_support] +=
        !managed->python && process->is_live && !has_jit;
    if (!has_python && !has_jit)
        return;

    GArray *frames = g_array_set_size(runtimes->frames, 0);
    if (!has_python)
        g_array_append_vals(frames, walk->frames, walk->count);
    else if (!python_interleave(managed->python, snapshot, walk, frames))
        walk->end = UNWIND_TOO_DEEP;
    if (has_jit && !jit_claim_frames(jit_of(managed), time_ns, frames))
        walk->end = UNWIND_NO_RULE;
    walk->frames = (const struct frame *)frames->data;
    walk->count = frames->len;
}

void runtimes_poll(struct runtimes *runtimes)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, runtimes->processes);
    for (struct managed_process *managed; g_hash_table_iter_next(&each, (void **)&managed, NULL);) {
        if (managed->jit)
            jit_poll(managed->jit);
    }
}

// 0 if it does not matter.
static double percent_of(const struct runtimes *runtimes, uint64_t samples)
{
    double share = (double)samples / (double)MAX(runtimes->samples, 1);
    return share >= SHARE_THAT_MATTERS ? 100 * share : 0;
}

static void diagnose_jit(const struct runtimes *runtimes, enum runtime_kind kind,
                         GPtrArray *diagnoses)
{
    const struct jit_tally *tally = &runtimes->tallies[kind];
    const struct runtime_facts *facts = &runtime_facts[kind];
    double unnamed = percent_of(runtimes, tally->unnamed_samples),
           cut = percent_of(runtimes, tally->cut_samples);
    if (unnamed > 0)
        diagnoses_add(diagnoses, CODE_JIT_UNNAMED, SEVERITY_WARNING, facts->names_fix,
                      "%s ran compiled code that has no name in %.0f%% of the samples: %s.",
                      facts->title, unnamed,
                      tally->why_unnamed
                          ?: "no /tmp/perf-PID.map or jitdump file of its own covers it");
    if (cut > 0)
        diagnoses_add(
            diagnoses, CODE_STACKS_TRUNCATED, SEVERITY_WARNING,
            "start java with -XX:+PreserveFramePointer",
            "%.0f%% of the stacks are cut in %s's compiled code, which keeps no frame pointers.",
            cut, facts->title);
    if (tally->asked_jvm)
        diagnoses_add(diagnoses, CODE_RUNTIME_ADJUSTED, SEVERITY_INFO,
                      "pass --runtime native to leave the JVM alone",
                      "The JVM was asked for the names of its compiled methods, as by `jcmd PID "
                      "Compiler.perfmap`.");
}

static void diagnose_python(const struct runtimes *runtimes, GPtrArray *diagnoses)
{
    double unsupported = percent_of(runtimes, runtimes->python_samples[PYTHON_UNSUPPORTED]);
    double uncopied = percent_of(runtimes, runtimes->python_samples[PYTHON_SUPPORTED]);
    if (unsupported > 0)
        diagnoses_add(diagnoses, CODE_JIT_UNNAMED, SEVERITY_WARNING,
                      "run the program with CPython 3.11, 3.12 or 3.13, not free-threaded",
                      "%.0f%% of the samples show the interpreter's functions and not Python's: "
                      "Hotline cannot read this build's frames.",
                      unsupported);
    if (uncopied > 0)
        diagnoses_add(diagnoses, CODE_JIT_UNNAMED, SEVERITY_WARNING,
                      "record as root with --capture bpf, or run Python 3.12 or later with -X perf",
                      "%.0f%% of the samples show the interpreter's functions and not Python's: "
                      "only the bpf source can copy Python's frames with a sample.",
                      uncopied);
}

void runtimes_destroy(struct runtimes *runtimes, GPtrArray *diagnoses)
{
    g_list_free_full(g_hash_table_get_keys(runtimes->processes), forget_process);
    for (enum runtime_kind kind = 0; kind < RUNTIME_KINDS; kind++)
        diagnose_jit(runtimes, kind, diagnoses);
    diagnose_python(runtimes, diagnoses);
    g_hash_table_unref(runtimes->processes);
    g_hash_table_unref(runtimes->python_builds);
    g_array_unref(runtimes->frames);
    g_free(runtimes);
}
