#include "record/pipeline.h"

#include "base/log.h"
#include "record/stack_builder.h"
#include "record/stack_hints.h"

struct pipeline {
    struct result_writer *writer;
    struct processes *processes;
    struct threads *threads;
    struct naming *naming;
    struct stack_builder *builder;
    struct bpf_sampler *sampler;
    uint64_t start_ns;
};

struct pipeline *pipeline_create(struct result_writer *writer,
                                 const struct pipeline_options *options)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->writer = writer;
    pipeline->processes = processes_create(options->source);
    pipeline->threads = threads_create(writer, options->source == PROCESSES_LIVE);
    pipeline->naming = naming_create(writer, &options->naming);
    pipeline->builder = stack_builder_create(writer, pipeline->naming, options->foreign_kernel);
    pipeline->start_ns = UINT64_MAX;
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    stack_builder_destroy(pipeline->builder);
    naming_destroy(pipeline->naming);
    threads_destroy(pipeline->threads);
    processes_destroy(pipeline->processes);
    g_free(pipeline);
}

void pipeline_set_start(struct pipeline *pipeline, uint64_t start_ns)
{
    pipeline->start_ns = start_ns;
}

uint64_t pipeline_time(const struct pipeline *pipeline, uint64_t time_ns)
{
    return time_ns > pipeline->start_ns ? time_ns - pipeline->start_ns : 0;
}

void pipeline_advise(struct pipeline *pipeline, struct bpf_sampler *sampler)
{
    pipeline->sampler = sampler;
}

static uint32_t build_stack(struct pipeline *pipeline, const struct stack_request *request)
{
    struct walk walk;
    uint32_t stack_id = stack_builder_build(pipeline->builder, request, &walk);
    naming_count_sample(pipeline->naming, stack_id);
    if (pipeline->sampler && request->stacks->top_guessed)
        stack_hints_learn(pipeline->sampler, request->process, &request->stacks->user, &walk);
    if (walk.end != UNWIND_WHOLE && walk.count > 0) {
        const struct frame *last = &walk.frames[walk.count - 1];
        log_trace("tid %d: cut after %zu frames, at %s+%#" G_GINT64_MODIFIER "x, because %s",
                  request->tid, walk.count, last->binary ? last->binary->name : "", last->address,
                  unwind_end_text(walk.end));
    }
    return stack_id;
}

static void add_sample(struct pipeline *pipeline, const struct capture_record *record)
{
    const struct captured_sample *sample = &record->sample;
    bool skidded = !sample->in_kernel && sample->ip != sample->stacks.user.registers.pc;
    struct stack_request request = {
        .process = processes_get(pipeline->processes, record->pid),
        .tid = record->tid,
        .time_ns = record->time_ns,
        .stacks = &sample->stacks,
        .precise_user_ip = skidded ? sample->ip : 0,
    };
    struct result_sample written = {
        .event_id = sample->event_id,
        .thread_id = pipeline_thread(pipeline, record->pid, record->tid),
        .cpu = record->cpu,
        .stack_id = build_stack(pipeline, &request),
        .time_ns = pipeline_time(pipeline, record->time_ns),
        .period = sample->period,
        .latency = sample->latency,
        .data_source = sample->data_source,
    };
    result_writer_sample(pipeline->writer, &written);
}

void pipeline_feed(struct pipeline *pipeline, const struct capture_record *record)
{
    struct processes *processes = pipeline->processes;
    switch (record->kind) {
    case RECORD_SAMPLE:
        add_sample(pipeline, record);
        return;
    case RECORD_MAPPING:
        if (record->mapping.executable && !record->mapping.in_kernel)
            processes_mmap(processes, record->pid, &record->mapping.file);
        return;
    case RECORD_FORK:
        processes_fork(processes, record->parent.pid, record->pid, record->tid, record->time_ns);
        break;
    case RECORD_EXEC:
        processes_exec(processes, record->pid, record->time_ns);
        break;
    case RECORD_EXIT:
        processes_exit(processes, record->pid, record->tid);
        break;
    default:
        break;
    }
    threads_feed(pipeline->threads, record, pipeline_time(pipeline, record->time_ns));
}

void pipeline_load_process(struct pipeline *pipeline, pid_t pid, uint64_t time_ns)
{
    processes_load(pipeline->processes, pid);
    threads_load(pipeline->threads, pid, pipeline_time(pipeline, time_ns));
}

uint32_t pipeline_thread(struct pipeline *pipeline, pid_t pid, pid_t tid)
{
    return threads_id(pipeline->threads, pid, tid);
}

uint32_t pipeline_stack(struct pipeline *pipeline, pid_t pid, pid_t tid, uint64_t time_ns,
                        const struct captured_stacks *stacks)
{
    struct stack_request request = {processes_get(pipeline->processes, pid), tid, time_ns, stacks};
    uint32_t stack_id = build_stack(pipeline, &request);
    result_writer_use_stack(pipeline->writer, stack_id);
    return stack_id;
}

struct processes *pipeline_processes(const struct pipeline *pipeline)
{
    return pipeline->processes;
}

struct naming *pipeline_naming(const struct pipeline *pipeline)
{
    return pipeline->naming;
}

struct stack_builder *pipeline_stack_builder(const struct pipeline *pipeline)
{
    return pipeline->builder;
}

void pipeline_flush(struct pipeline *pipeline, enum thread_choice choice, uint64_t time_ns)
{
    threads_flush(pipeline->threads, choice, pipeline_time(pipeline, time_ns));
    naming_poll(pipeline->naming);
}
