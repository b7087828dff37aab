// Times every stay of the target's threads off the CPU. A switch costs a look at the thread's own
// clock; stacks are copied only when a wait is over and known to be worth keeping, which is why
// that happens as the thread comes back, in its own address space.
#include "capture/bpf/target.bpf.h"
#include "capture/bpf/waits_call.bpf.h"

#include <bpf/bpf_tracing.h>

char program_license[] SEC("license") = "GPL";

struct task_struct___scheduled {
    unsigned int __state;
    unsigned int on_cpu; // of a size that varies
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

struct tracked {
    struct thread_clock clock;
    __u64 epoch_ns;    // the value of `started_ns` that the clock runs from
    __u64 detailed_ns; // the start of the last wait whose details were reported
    __u64 wake_lag_ns; // from its last wake-up until it ran
    __u32 is_new;      // has yet to run, and so has no stack
};

// Only the target's threads have one. It is never made under the scheduler's locks.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct tracked);
} threads SEC(".maps");

// Set while a record is being written, in case an interrupt wakes a thread meanwhile.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} writing SEC(".maps");

// The recorder's to set.
__u64 started_ns; // 0 during a pause
struct wait_threshold threshold;
__u64 found_ns;         // when a thread that the iterator finds entered its state
__u64 detail_before_ns; // a wait that began before this is reported in detail

struct thread_report report;
__u64 named_address;
char address_name[64];

static __always_inline struct tracked *tracked_of(struct task_struct *task)
{
    struct tracked *thread = started_ns ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
    return thread && thread->epoch_ns == started_ns ? thread : NULL;
}

static __always_inline __u32 *claim_ring(void)
{
    __u32 first = 0;
    __u32 *claim = bpf_map_lookup_elem(&writing, &first);
    if (!claim || *claim)
        return NULL;
    *(volatile __u32 *)claim = 1;
    return claim;
}

static __always_inline struct wait_record_head head_of(struct task_struct *task, __u32 kind,
                                                       __u64 now_ns)
{
    return (struct wait_record_head){
        {.time_ns = now_ns, .pid = visible_pid(task), .tid = visible_tid(task)}, kind};
}

static __always_inline __u32 draw(void)
{
    return bpf_get_prandom_u32();
}

static __always_inline void write_wait(void *context, struct task_struct *task,
                                       const struct tracked *thread, struct wait_weight weight)
{
    __u32 pid = visible_pid(task);
    struct stack_extent extent = {0};
    stacks_measure(pid, &extent);
    if (thread->is_new)
        extent = (struct stack_extent){0};
    struct ring *ring = ring_begin(stacks_most_bytes(&extent));
    struct ended_wait *wait = ring ? ring_append(ring, sizeof(*wait)) : NULL;
    if (!wait)
        return;
    wait->head = head_of(task, WAIT_ENDED, thread->clock.since_ns);
    wait->start_ns = thread->clock.left_cpu_ns;
    wait->weight = weight;
    wait->preempted = thread->clock.preempted;
    read_call(task, &wait->call);
    stacks_append(context, ring, task, pid, &extent, true);
    ring_publish(ring);
}

static __always_inline int come_back(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct tracked *thread = tracked_of(task);
    if (!thread || thread->clock.state == THREAD_RUNNING)
        return 0;
    struct thread_clock *clock = &thread->clock;
    __u64 now_ns = bpf_ktime_get_ns();
    if (!clock->preempted && clock->state == THREAD_RUNNABLE)
        thread->wake_lag_ns = now_ns - clock->since_ns;
    thread_clock_enter(clock, THREAD_RUNNING, now_ns);
    struct wait_weight weight =
        weigh_wait(clock, threshold, clock->since_ns - clock->left_cpu_ns, draw);
    __u32 *claim = weight.count ? claim_ring() : NULL;
    if (claim) {
        write_wait(context, task, thread, weight);
        *claim = 0;
    }
    thread->is_new = false;
    return 0;
}

// Linux has this tracepoint from 6.15 on.
SEC("tp_btf/sched_exit_tp")
int come_back_by_tracepoint(__u64 *context)
{
    return come_back(context);
}

// On finish_task_switch().
SEC("kprobe")
int come_back_by_kprobe(void *context)
{
    return come_back(context);
}

SEC("tp_btf/sched_switch")
int leave_cpu(const __u64 *context)
{
    struct task_struct *task = (void *)context[1];
    struct tracked *thread = tracked_of(task);
    if (thread) {
        bool preempted = (bool)context[0] || !((struct task_struct___scheduled *)task)->__state;
        thread_clock_leave_cpu(&thread->clock, preempted, bpf_ktime_get_ns());
    }
    return 0;
}

static __always_inline void write_waker(void *context, struct task_struct *waker,
                                        struct task_struct *woken, __u64 now_ns)
{
    __u32 pid = visible_pid(waker);
    struct stack_extent extent = {0};
    stacks_measure(pid, &extent);
    struct ring *ring = ring_begin(stacks_most_bytes(&extent));
    struct wait_record_head *head = ring ? ring_append(ring, sizeof(*head)) : NULL;
    if (!head)
        return;
    *head = head_of(waker, WAIT_WAKER, now_ns);
    head->woken_tid = visible_tid(woken);
    stacks_append(context, ring, waker, pid, &extent, true);
    ring_publish(ring);
}

SEC("tp_btf/sched_waking")
int wake(__u64 *context)
{
    struct task_struct *woken = (void *)context[0];
    struct tracked *thread = tracked_of(woken);
    if (!thread || thread->clock.state != THREAD_BLOCKED)
        return 0;
    struct thread_clock *clock = &thread->clock;
    __u64 now_ns = bpf_ktime_get_ns();
    thread_clock_enter(clock, THREAD_RUNNABLE, now_ns);
    // Whether the wait will be kept is not known until the thread runs, so this errs towards yes.
    __u64 expected_ns = now_ns - clock->left_cpu_ns + 2 * thread->wake_lag_ns;
    if (!wait_is_whole(clock, threshold, expected_ns) && (__s64)expected_ns <= clock->due_ns)
        return 0;
    struct task_struct *waker = bpf_get_current_task_btf();
    __u32 *claim = in_target(visible_pid(waker)) ? claim_ring() : NULL;
    if (claim) {
        write_waker(context, waker, woken, now_ns);
        *claim = 0;
    }
    return 0;
}

static __always_inline struct tracked *track(struct task_struct *task, __u32 state, __u64 since_ns)
{
    struct tracked *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (thread)
        *thread = (struct tracked){
            .clock = {.since_ns = since_ns,
                      .left_cpu_ns = since_ns,
                      .state = state,
                      .preempted = state == THREAD_RUNNABLE,
                      .due_ns = draw() % threshold.long_ns},
            .epoch_ns = started_ns,
        };
    return thread;
}

SEC("tp_btf/sched_process_fork")
int begin_thread(const __u64 *context)
{
    struct task_struct *parent = (void *)context[0], *child = (void *)context[1];
    if (!started_ns || (child->flags & PF_KTHREAD) || !in_target(visible_pid(parent)))
        return 0;
    struct tracked *thread = track(child, THREAD_RUNNABLE, bpf_ktime_get_ns());
    if (thread)
        thread->is_new = true;
    return 0;
}

static __always_inline struct tracked *write_last_clock(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct tracked *thread = tracked_of(task);
    __u32 *claim = thread ? claim_ring() : NULL;
    if (!claim)
        return thread;
    struct ring *ring = ring_begin(sizeof(struct clock_record));
    struct clock_record *record = ring ? ring_append(ring, sizeof(*record)) : NULL;
    if (record) {
        record->head = head_of(task, WAIT_LAST_CLOCK, bpf_ktime_get_ns());
        record->clock = thread->clock;
        ring_publish(ring);
    }
    *claim = 0;
    return thread;
}

SEC("tp_btf/sched_process_exec")
int change_program(void *context __attribute__((unused)))
{
    write_last_clock();
    return 0;
}

SEC("tp_btf/sched_process_exit")
int end_thread(void *context __attribute__((unused)))
{
    struct tracked *thread = write_last_clock();
    if (thread)
        thread->epoch_ns = 0;
    return 0;
}

static __always_inline void add_details(struct task_struct *task)
{
    read_call(task, &report.call);
    long size = bpf_get_task_stack(task, report.kernel_frames, sizeof(report.kernel_frames), 0);
    report.kernel_frame_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    bpf_probe_read_kernel(report.registers, sizeof(report.registers),
                          (const void *)bpf_task_pt_regs(task));
}

// Reports every thread of the target, and begins to track those that are new to it.
SEC("iter/task")
int report_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || (task->flags & (PF_KTHREAD | PF_EXITING)) || !in_target(visible_pid(task)))
        return 0;
    struct tracked *thread = tracked_of(task);
    if (!thread) {
        struct task_struct___scheduled *scheduled = (void *)task;
        __u32 state = scheduled->__state ? THREAD_BLOCKED : THREAD_RUNNABLE;
        thread =
            track(task, BPF_CORE_READ_BITFIELD_PROBED(scheduled, on_cpu) ? THREAD_RUNNING : state,
                  found_ns);
    }
    if (!thread)
        return 0;
    report.pid = visible_pid(task);
    report.tid = visible_tid(task);
    report.clock = thread->clock;
    __u64 left_ns = report.clock.left_cpu_ns;
    report.has_details = report.clock.state != THREAD_RUNNING && left_ns < detail_before_ns &&
                         left_ns != thread->detailed_ns;
    if (!report.has_details) {
        bpf_seq_write(context->meta->seq, &report, offsetof(struct thread_report, call));
        return 0;
    }
    add_details(task);
    // A report that does not fit is asked for again.
    if (bpf_seq_write(context->meta->seq, &report, sizeof(report)) == 0)
        thread->detailed_ns = left_ns;
    return 0;
}

// Run by the recorder, which would otherwise read all of /proc/kallsyms for a few names.
SEC("raw_tp")
int name_address(void *context __attribute__((unused)))
{
    static const char format[] = "%ps";
    __u64 address = named_address;
    bpf_snprintf(address_name, sizeof(address_name), format, &address, sizeof(address));
    return 0;
}
