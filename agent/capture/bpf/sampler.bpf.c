// Runs on every overflow of a CPU-wide event, and keeps the samples of the target.
#include "capture/bpf/stacks.bpf.h"
#include "capture/bpf/target.bpf.h"

// The kernel offers the helpers that read memory only to programs that declare this.
char program_license[] SEC("license") = "GPL";

struct bpf_perf_event_data {
    __u64 registers[SAVED_REGISTERS];
};

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = visible_pid(task);
    if (!in_target(pid))
        return 0;

    struct stack_extent extent = {0};
    stacks_measure(pid, &extent);
    struct ring *ring = ring_begin(stacks_most_bytes(&extent));
    struct sample_record *sample = ring ? ring_append(ring, sizeof(*sample)) : NULL;
    if (!sample)
        return 0;
    *sample = (struct sample_record){
        .head = {.time_ns = bpf_ktime_get_ns(), .pid = pid, .tid = visible_tid(task)},
        .event_id = bpf_get_attach_cookie(context),
        .ip = context->registers[SAVED_PC],
    };
    stacks_append(context, ring, task, pid, &extent, (__s64)sample->ip < 0);
    ring_publish(ring);
    return 0;
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
    __u32 parent = visible_pid((struct task_struct *)context->args[0]);
    __u32 child = visible_pid((struct task_struct *)context->args[1]);
    __u64 *word = target_word(child);
    if (!word || child == parent)
        return 0;
    __u64 bit = 1ULL << (child % 64);
    if (in_target(parent))
        __sync_fetch_and_or(word, bit);
    else
        __sync_fetch_and_and(word, ~bit);
    return 0;
}
