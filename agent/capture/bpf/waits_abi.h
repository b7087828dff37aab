// How a thread's time is accounted for, and which of its waits are kept. The BPF program and the
// source of switch records run this same code.
#pragma once

#include <stdbool.h>

#include "capture/bpf/abi.h"

#define CALL_ARGUMENTS 6
#define FILE_NAME_BYTES 112

// So many of a thread's first waits are kept however short, so that a quiet program is exact.
#define FREE_WAITS 64

enum thread_state { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED, THREAD_STATES };

struct thread_clock {
    __u64 since_ns; // of the present state
    __u64 left_cpu_ns;
    __u64 state_ns[THREAD_STATES];
    __u64 switches;
    // Short waits are sampled by time: one is kept whenever this much more has been waited.
    __s64 due_ns;
    __u32 state;
    __u32 preempted; // when it last left the CPU
};

// What a kept wait stands for.
struct wait_weight {
    __u64 ns;
    __u64 count;
};

static inline void thread_clock_enter(struct thread_clock *clock, __u32 state, __u64 now_ns)
{
    __u64 spent_ns = now_ns > clock->since_ns ? now_ns - clock->since_ns : 0;
    clock->state_ns[THREAD_RUNNING] += clock->state == THREAD_RUNNING ? spent_ns : 0;
    clock->state_ns[THREAD_RUNNABLE] += clock->state == THREAD_RUNNABLE ? spent_ns : 0;
    clock->state_ns[THREAD_BLOCKED] += clock->state == THREAD_BLOCKED ? spent_ns : 0;
    clock->since_ns += spent_ns;
    clock->state = state;
}

static inline void thread_clock_leave_cpu(struct thread_clock *clock, bool preempted, __u64 now_ns)
{
    thread_clock_enter(clock, preempted ? THREAD_RUNNABLE : THREAD_BLOCKED, now_ns);
    clock->left_cpu_ns = now_ns;
    clock->preempted = preempted;
    clock->switches++;
}

// `long_ns` is how long a wait must be to be always kept; `base_ns` is what that is at its lowest.
struct wait_threshold {
    __u64 long_ns, base_ns;
};

static inline bool wait_is_whole(const struct thread_clock *clock, struct wait_threshold threshold,
                                 __u64 duration_ns)
{
    return duration_ns >= threshold.long_ns ||
           (clock->switches <= FREE_WAITS && threshold.long_ns == threshold.base_ns);
}

// A count of 0 means that the wait is dropped. Each kept short wait carries the gap to the next,
// which is drawn at random so that it cannot fall in step with the program. So the weights add up
// to the time waited, to within one gap.
static inline struct wait_weight weigh_wait(struct thread_clock *clock,
                                            struct wait_threshold threshold, __u64 duration_ns,
                                            __u32 (*draw)(void))
{
    if (wait_is_whole(clock, threshold, duration_ns))
        return (struct wait_weight){duration_ns, 1};
    clock->due_ns -= (__s64)duration_ns;
    if (clock->due_ns >= 0 || duration_ns == 0)
        return (struct wait_weight){0, 0};
    __u64 gap_ns = threshold.long_ns + draw() % (threshold.long_ns / 2);
    clock->due_ns += (__s64)gap_ns;
    return (struct wait_weight){gap_ns, (gap_ns + draw() % duration_ns) / duration_ns};
}

// The file whose descriptor is a system call's first argument. `mode` is 0 if there is none.
struct waited_file {
    __u64 inode;
    __u32 mode;
    __u16 family, socket_type;
    __u16 local_port, peer_port;
    __u8 local_address[16], peer_address[16];
    char name[FILE_NAME_BYTES]; // the last part of its path, or a unix socket's address
};

struct waited_call {
    __s64 number; // negative outside a system call
    __u64 arguments[CALL_ARGUMENTS];
    struct waited_file file;
};

enum wait_record_kind {
    WAIT_ENDED,      // struct ended_wait, then struct task_stacks
    WAIT_WAKER,      // struct task_stacks follows the head
    WAIT_LAST_CLOCK, // struct clock_record, at an exit or exec
};

struct wait_record_head {
    struct ring_record ring;
    __u32 kind;
    __u32 woken_tid; // of a waker
};

struct ended_wait {
    struct wait_record_head head;
    __u64 start_ns;
    struct wait_weight weight;
    __u64 preempted;
    struct waited_call call;
};

struct clock_record {
    struct wait_record_head head;
    struct thread_clock clock;
};

// One thread, as the task iterator tells of it. The rest is filled in only for a wait that is old
// enough, and only once.
struct thread_report {
    __u32 pid, tid;
    struct thread_clock clock;
    __u64 has_details;
    struct waited_call call;
    __u64 kernel_frame_count;
    __u64 kernel_frames[MAX_KERNEL_FRAMES];
    __u64 registers[SAVED_REGISTERS];
};
