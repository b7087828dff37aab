// Which tasks belong to the target, and their ids as the recorder's pid namespace sees them.
#pragma once

#include "capture/bpf/kernel.bpf.h"

#define MAX_PID_NAMESPACE_DEPTH 8

// 0 for the machine's first namespace.
const volatile __u32 pid_namespace_inode;
const volatile bool target_is_everything;

// A bit for each process id. Every fork writes the new process's bit, so a reused id is never
// mistaken, and nothing needs to be done at exit.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, PID_LIMIT / 64);
    __type(key, __u32);
    __type(value, __u64);
} target_pids SEC(".maps");

// 0 for a task that the recorder cannot see, and for the idle task.
static __always_inline __u32 visible_tid(struct task_struct *task)
{
    if (!pid_namespace_inode)
        return BPF_CORE_READ(task, pid);
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    const struct upid *numbers = (const void *)pid + bpf_core_field_offset(pid->numbers);
    for (__u32 i = 1; i < MAX_PID_NAMESPACE_DEPTH && i <= level; i++) {
        struct upid number;
        bpf_probe_read_kernel(&number, sizeof(number), numbers + i);
        struct pid_namespace *space = number.ns;
        if (BPF_CORE_READ(space, ns.inum) == pid_namespace_inode)
            return number.nr;
    }
    return 0;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
    if (!pid_namespace_inode)
        return BPF_CORE_READ(task, tgid);
    return visible_tid(BPF_CORE_READ(task, group_leader));
}

static __always_inline __u64 *target_word(__u32 pid)
{
    __u32 index = pid / 64;
    return pid ? bpf_map_lookup_elem(&target_pids, &index) : NULL;
}

static __always_inline bool in_target(__u32 pid)
{
    __u64 *word = target_word(pid);
    return word && (target_is_everything || (*word >> (pid % 64) & 1));
}
