#include "record/recorder.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "host/invoker.h"
#include "host/surroundings.h"
#include "record/collector.h"
#include "record/control_server.h"
#include "record/header.h"
#include "record/intake.h"
#include "record/progress.h"
#include "record/signals.h"
#include "result/file.h"

static struct error *create_result(struct recording *recording)
{
    const char *output = recording->options->output;
    TRY(output ? result_create(output, &recording->result_fd)
               : result_create_numbered(NULL, recording->plan->analysis->suffix, &recording->path,
                                        &recording->result_fd));
    if (g_strcmp0(output, "-") == 0) {
        // The stream is now the result's alone, and ends with it even if the command runs on.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        return NULL;
    }
    if (output)
        recording->path = g_strdup(output);
    invoker_give(recording->result_fd);
    return NULL;
}

static struct error *fork_command(struct recording *recording, const sigset_t *signal_mask)
{
    const struct record_options *options = recording->options;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) env = g_ptr_array_new_with_free_func(g_free);
    for (char **word = options->command; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    if (options->env)
        g_ptr_array_extend(env, options->env, (GCopyFunc)(void *)g_strdup, NULL);
    struct launch_settings settings = {words, env, options->cwd, options->user, *signal_mask};
    COLLECTORS_CALL(recording, prepare_launch, &settings);
    TRY(launch_prepare(&settings, &recording->launch));
    recording->awaits_exec = true;
    g_array_append_val(recording->target.first_pids, recording->launch.pid);
    return NULL;
}

// Only after the fork, so that the command inherits none of it.
static void adjust_own_process(void)
{
    const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    // A core dump would put the target's stack bytes on the disk.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // A failed write is reported where it happens.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

// Where that is allowed, so that frames and `ctl` keep up on an overloaded machine. What this
// thread starts later, such as the symbolizer, runs at the usual priority.
static void raise_priority(void)
{
    const int niceness = -15;
    if (sched_getscheduler(0) == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) == 0 &&
        sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}) == 0)
        setpriority(PRIO_PROCESS, 0, niceness);
}

static struct error *open_source(struct recording *recording, enum capture_source source)
{
    enum target_kind kind = recording->target.kind;
    TRY(capture_create(source, recording->plan, kind == TARGET_SYSTEM,
                       (struct capture_sink){intake_receive, recording}, &recording->capture));
    // A launched command may well set its own affinity, sooner than we would notice.
    bool all_cpus =
        capture_lacks_cpus(recording->capture) && (kind == TARGET_SYSTEM || kind == TARGET_COMMAND);
    struct error *error = all_cpus ? capture_cover_cpus(recording->capture, NULL) : NULL;
    if (error)
        g_clear_pointer(&recording->capture, capture_destroy);
    return error;
}

static struct error *open_capture(struct recording *recording)
{
    enum capture_choice choice = recording->options->capture;
    if (choice == CAPTURE_BPF)
        return open_source(recording, SOURCE_BPF);
    AUTO_ERROR refusal = choice == CAPTURE_AUTO ? open_source(recording, SOURCE_BPF) : NULL;
    if (recording->capture)
        return NULL;
    if (refusal)
        diagnoses_add(recording->diagnoses, CODE_CAPTURE_FALLBACK, SEVERITY_INFO, refusal->fix,
                      "Recorded with the perf source, as the bpf source is not available: %s. "
                      "Stacks deeper than "
                      "64 KB may be cut, and a target that switches often runs slower.",
                      refusal->message);
    return open_source(recording, SOURCE_PERF);
}

// Of the processes that a name or cgroup stands for, some may be out of reach.
static struct error *add_first_processes(struct recording *recording)
{
    const GArray *pids = recording->target.first_pids;
    AUTO_ERROR last_refusal = NULL;
    unsigned refused = 0;
    for (unsigned i = 0; i < pids->len; i++) {
        struct error *error = intake_add_process(recording, g_array_index(pids, uint32_t, i));
        if (!error)
            continue;
        if (!target_is_open(&recording->target) || ++refused == pids->len)
            return error;
        error_free(last_refusal);
        last_refusal = error;
    }
    if (last_refusal)
        diagnoses_add(recording->diagnoses, last_refusal->code, SEVERITY_WARNING, last_refusal->fix,
                      "%u of the target's %u processes are not sampled: %s.", refused, pids->len,
                      last_refusal->message);
    return NULL;
}

static struct naming_options naming_options_of(const struct record_options *options)
{
    return (struct naming_options){options->symbol_folders, options->source_folders,
                                   options->no_sources, options->data_limit_bytes};
}

static struct error *start_parts(struct recording *recording)
{
    const struct record_options *options = recording->options;
    recording->writer = result_writer_create(recording->result_fd, options->data_limit_bytes);
    struct pipeline_options pipeline_options = {PROCESSES_LIVE, naming_options_of(options)};
    recording->pipeline = pipeline_create(recording->writer, &pipeline_options);
    recording->members = members_create(recording->target.kind == TARGET_SYSTEM);
    TRY(open_capture(recording));
    log_info("capturing with the %s source", capture_source_name(recording->capture));
    pipeline_advise(recording->pipeline, capture_bpf(recording->capture));
    for (unsigned i = 0; i < recording->collectors->len; i++) {
        const struct collector *collector = recording->collectors->pdata[i];
        if (collector->type->start)
            TRY(collector->type->start(collector->state, recording));
    }
    return add_first_processes(recording);
}

// Each binary of the target takes one, and so does the child that names its functions.
static void check_spare_descriptors(struct recording *recording)
{
    const rlim_t wanted = 32;
    struct rlimit limit;
    AUTO_FD int lowest_free = dup(recording->result_fd);
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
        (lowest_free >= 0 && (rlim_t)lowest_free + wanted <= limit.rlim_cur))
        return;
    diagnoses_add(recording->diagnoses, CODE_RESOURCE_LIMIT, SEVERITY_WARNING,
                  "raise the limit: ulimit -n, or LimitNOFILE= for a service",
                  "Sampling takes nearly all of the %ju file descriptors that Hotline may open, so "
                  "stacks may be cut and functions unnamed.",
                  (uintmax_t)limit.rlim_cur);
}

static struct error *start(struct recording *recording)
{
    const struct record_options *options = recording->options;
    sigset_t first_mask;
    signals_block(options->command != NULL, &first_mask);
    TRY(surroundings_check());
    TRY(plan_create(options->analysis, options->events, record_options_interval_ns(options),
                    recording->diagnoses, &recording->plan));
    struct naming_options naming = naming_options_of(options);
    TRY(naming_check_options(&naming));
    TRY(target_find(options, &recording->target));
    recording->collectors = collectors_create(recording);
    TRY(create_result(recording));
    if (options->command)
        TRY(fork_command(recording, &first_mask));
    adjust_own_process();
    raise_priority();
    TRY(start_parts(recording));
    TRY(signals_watch());
    check_spare_descriptors(recording);

    if (!options->command)
        members_note_earlier_children(recording->members);
    members_read_time(recording->members, true);
    progress_begin(recording);
    if (!options->start_paused && !options->resume_after_ns)
        progress_switch_on(recording);
    header_write(recording);
    if (options->command)
        TRY(launch_release(&recording->launch));
    recording->control_fd = control_server_open(recording);
    progress_announce(recording);
    const struct error *failure = result_writer_failure(recording->writer);
    // A command that is already running is better recorded in vain than left without a word.
    if (failure && !options->command)
        return error_new(failure->code, failure->fix, "%s", failure->message);
    return NULL;
}

struct error *recorder_open(const struct record_options *options, struct recording *recording)
{
    *recording = (struct recording){
        .options = options,
        .launch.gate_fd = -1,
        .result_fd = -1,
        .control_fd = -1,
        .uuid = g_uuid_string_random(),
        .diagnoses = diagnoses_new(),
    };
    struct error *error = start(recording);
    if (error && recording->path)
        unlink(recording->path);
    return error;
}

void recorder_close(struct recording *recording)
{
    fd_clear(&recording->control_fd);
    capture_destroy(recording->capture);
    g_clear_pointer(&recording->collectors, g_ptr_array_unref);
    pipeline_destroy(recording->pipeline);
    if (recording->writer)
        result_writer_destroy(recording->writer);
    else
        fd_clear(&recording->result_fd);
    g_clear_pointer(&recording->members, members_destroy);
    target_clear(&recording->target);
    plan_destroy(recording->plan);
    g_ptr_array_unref(recording->diagnoses);
    g_free(recording->uuid);
    g_free(recording->path);
}
