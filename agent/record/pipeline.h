// From records to a result: follows processes and threads, unwinds each sample, has its frames
// named, and hands all that to the writer. Live recording and the import of perf.data share it.
// One thread uses it, and feeds it in time order.
#pragma once

#include "capture/record.h"
#include "naming/naming.h"
#include "record/threads.h"

struct pipeline;
struct bpf_sampler;

struct pipeline_options {
    enum process_source source;
    struct naming_options naming;
    bool foreign_kernel; // kernel addresses are not those of the running kernel
};

struct pipeline *pipeline_create(struct result_writer *writer,
                                 const struct pipeline_options *options);
void pipeline_destroy(struct pipeline *pipeline); // accepts NULL

// The time, on the records' own clock, at which the result's times begin.
void pipeline_set_start(struct pipeline *pipeline, uint64_t start_ns);
// A record's time as the result has it; 0 for any before the start.
uint64_t pipeline_time(const struct pipeline *pipeline, uint64_t time_ns);

// Lets the BPF source learn from the unwinder.
void pipeline_advise(struct pipeline *pipeline, struct bpf_sampler *sampler);

// A sample's `event_id` must be set.
void pipeline_feed(struct pipeline *pipeline, const struct capture_record *record);

// Reads a running process's mappings and threads from /proc.
void pipeline_load_process(struct pipeline *pipeline, pid_t pid, uint64_t time_ns);

// For records other than samples: the ids in the result of a thread, and of its stack at `time_ns`.
// The writer and naming are told that the stack is in use.
uint32_t pipeline_thread(struct pipeline *pipeline, pid_t pid, pid_t tid);
uint32_t pipeline_stack(struct pipeline *pipeline, pid_t pid, pid_t tid, uint64_t time_ns,
                        const struct captured_stacks *stacks);

struct processes *pipeline_processes(const struct pipeline *pipeline);
struct naming *pipeline_naming(const struct pipeline *pipeline);
struct stack_builder *pipeline_stack_builder(const struct pipeline *pipeline);

// Hands the writer the threads and names that it lacks; call it before each frame.
void pipeline_flush(struct pipeline *pipeline, enum thread_choice choice, uint64_t time_ns);
