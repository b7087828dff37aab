// The memory through which the ITT collector library, inside the target, talks to the recorder: a
// ring that any thread writes, and a mailbox for pause and resume. The target may write anything
// here, so the recorder copies what it reads and trusts none of it.
#pragma once

#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Holds the number of the inherited descriptor of this memory.
#define ITT_CHANNEL_VARIABLE "HOTLINE_ITT_CHANNEL"
#define ITT_CHANNEL_MAGIC UINT64_C(0x31747469746f68)
#define ITT_RING_SLOTS 65536
#define ITT_NAME_BYTES 96

enum itt_event_kind { ITT_TASK_BEGIN, ITT_TASK_END, ITT_THREAD_NAME };

struct itt_event {
    uint64_t turn; // its position plus one, once it is whole
    uint64_t time_ns;
    uint32_t pid, tid;
    uint32_t kind;
    uint32_t depth; // of a task: how many are open around it
    char name[ITT_NAME_BYTES];
};

struct itt_channel {
    uint64_t magic;
    uint32_t is_closed;
    uint32_t wants_pause;
    // The program raises the first and waits for the second to catch up. Both are futexes.
    uint32_t requests, answers;
    uint64_t lost;
    uint64_t head __attribute__((aligned(64)));
    uint64_t tail __attribute__((aligned(64)));
    struct itt_event events[ITT_RING_SLOTS] __attribute__((aligned(64)));
};

static inline void itt_wait(uint32_t *word, uint32_t unchanged, time_t seconds)
{
    syscall(SYS_futex, word, FUTEX_WAIT, unchanged, &(struct timespec){.tv_sec = seconds});
}

static inline void itt_wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}
