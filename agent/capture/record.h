// What a capture source, or an imported perf.data, tells: one record at a time, in time order.
// A record points into its source's bytes and lives only for the call that it is passed to.
#pragma once

#include <string.h>
#include <sys/types.h>

#include "process/process.h"
#include "process/snapshot.h"

// One for every other page of the largest stack copy.
#define MAX_STACK_SEGMENTS 136

struct captured_stacks {
    const uint64_t *kernel_frames; // innermost first
    size_t kernel_frame_count;
    bool has_user;
    // The source did not know where the stack ends, and can use a hint.
    bool top_guessed;
    struct snapshot user;
    struct stack_segment segments[MAX_STACK_SEGMENTS]; // what `user` points at
};

struct captured_sample {
    uint32_t event_id;
    uint64_t period;
    // Where the event is charged. A precise event's differs from the saved program counter.
    uint64_t ip;
    bool in_kernel;
    uint32_t latency;
    uint64_t data_source;
    struct captured_stacks stacks;
};

struct captured_mapping {
    struct mmap_record file;
    bool executable;
    bool in_kernel;
};

enum record_kind {
    RECORD_OTHER,
    RECORD_SAMPLE,
    RECORD_MAPPING,
    RECORD_RENAME,
    RECORD_EXEC,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_THROTTLE,
    RECORD_UNTHROTTLE,
    RECORD_SWITCH_IN,
    RECORD_SWITCH_OUT,
};

struct capture_record {
    enum record_kind kind;
    uint64_t time_ns;
    pid_t pid, tid;
    uint32_t cpu;
    uint64_t perf_id; // the kernel's id of the event that wrote it, if it was asked for
    bool detached;    // an EXIT that only ends the events on a process, which lives on
    union {
        struct captured_sample sample;
        struct captured_mapping mapping;
        const char *name; // RENAME, EXEC
        struct {
            pid_t pid, tid;
        } parent;       // FORK
        uint64_t lost;  // LOST
        bool preempted; // SWITCH_OUT
    };
};

// Leaves out the segments, which are most of the record and are never read beyond their count.
static inline void capture_record_clear(struct capture_record *record)
{
    memset(record, 0, offsetof(struct capture_record, sample.stacks.segments));
}

// Where a source sends its records, on the recorder's thread.
struct capture_sink {
    void (*receive)(void *context, const struct capture_record *record);
    void *context;
};
