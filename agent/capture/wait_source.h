// Where the target's waits come from. There are two sources, which tell the same things:
//
// bpf:      every wait with its stack, system call and waker.
// switches: the kernel's switch records, which need no privileges and give only times. A thread of
//           ours looks into /proc for the rest, and so sees only some of the shorter waits.
//
// All that a sink is passed lives only for the call, which is on the recorder's thread.
#pragma once

#include "capture/bpf/waits_abi.h"
#include "capture/capture.h"

// Where a thread waits.
struct wait_site {
    const struct waited_call *call;
    const struct captured_stacks *stacks;
};

struct captured_wait {
    pid_t pid, tid;
    uint64_t start_ns, end_ns;
    struct wait_weight weight; // zeros for one that is not kept, and is told only for its site
    bool preempted;
    const struct wait_site *site; // NULL if it is not known, or came with an earlier report
};

struct wait_sink {
    void (*wait_ended)(void *context, const struct captured_wait *wait);
    // Comes before the end of the wait that it ends.
    void (*woke)(void *context, const struct capture_record *waker, pid_t woken_tid);
    // A thread's times since it was first seen after the last resume, up to `time_ns`. `site` is of
    // a wait that goes on, and may be NULL.
    void (*report)(void *context, const struct capture_record *thread,
                   const struct thread_clock *clock, const struct wait_site *site);
    // The same, as it exits or runs another program.
    void (*last_report)(void *context, const struct capture_record *thread,
                        const struct thread_clock *clock);
    void *context;
};

struct wait_source {
    // These follow the collector's hooks of the same names. The second may be NULL.
    struct error *(*add_process)(struct wait_source *source, uint32_t pid);
    void (*observe)(struct wait_source *source, const struct capture_record *record);
    // Starts all clocks afresh at this moment, or with 0 stops them.
    void (*restart)(struct wait_source *source, uint64_t now_ns);
    // Reports every thread, with the site of a wait that began before `old_ns`. The drain has
    // caught up to `now_ns`.
    void (*report_threads)(struct wait_source *source, uint64_t now_ns, uint64_t old_ns);
    uint64_t (*lost)(const struct wait_source *source);
    // After the drain.
    void (*destroy)(struct wait_source *source);
    struct wait_threshold *threshold; // the caller's to set, before the first restart and at will
};

// `everything` is as for capture_create().
struct error *waits_bpf_create(struct capture *capture, bool everything, struct wait_sink sink,
                               struct wait_source **out);
// This one gives a source to destroy even if it fails.
struct error *waits_switches_create(struct capture *capture, bool everything, struct wait_sink sink,
                                    struct wait_source **out);
