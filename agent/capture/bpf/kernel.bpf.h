// The few kernel types that the programs read. libbpf finds each field's real offset at load time,
// so one build runs on any kernel with BTF.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/bpf/abi.h"

#define RELOCATED __attribute__((preserve_access_index))

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

// Unchanged since pid namespaces exist.
struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
} RELOCATED;

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
    struct {
        unsigned long tp_value;
    } RELOCATED uw;
#else
    unsigned long fsbase;
#endif
} RELOCATED;

struct task_struct {
    unsigned int flags;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
} RELOCATED;

// Where the thread's thread-local storage is.
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
#ifdef __TARGET_ARCH_arm64
    return task->thread.uw.tp_value;
#else
    return task->thread.fsbase;
#endif
}

// 0 where the page is not in memory.
static __always_inline __u64 read_user_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}
