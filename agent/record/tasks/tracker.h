// Pairs the beginnings and ends of tasks. The events come from the target and may say anything, so
// only those of a thread that the kernel has told of are heeded, which also bounds the memory.
#pragma once

#include <stdbool.h>

#include "record/tasks/library/itt_channel.h"

// The name lives for the call, and need not be UTF-8.
struct task_span {
    uint32_t pid, tid;
    uint64_t start_ns, end_ns;
    const char *name;
};

typedef void (*task_receiver)(void *context, const struct task_span *span);

struct task_tracker;

struct task_tracker *task_tracker_create(task_receiver receive, void *context);
void task_tracker_destroy(struct task_tracker *tracker); // accepts NULL

void task_tracker_begin_thread(struct task_tracker *tracker, uint32_t pid, uint32_t tid);
// Its events are heeded until the next sweep, since the ring is read later than the kernel's news.
void task_tracker_end_thread(struct task_tracker *tracker, uint32_t tid, uint64_t time_ns);
bool task_tracker_knows(const struct task_tracker *tracker, uint32_t pid, uint32_t tid);

void task_tracker_follow(struct task_tracker *tracker, const struct itt_event *event);

// Forgets the threads that ended before this moment. Their open tasks end where they did.
void task_tracker_sweep(struct task_tracker *tracker, uint64_t until_ns);
// Gives each open task up to this moment. It goes on from there.
void task_tracker_cut(struct task_tracker *tracker, uint64_t now_ns);
