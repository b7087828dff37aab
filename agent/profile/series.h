// The samples of one event, or the waits, as columns. Rows are in time order within each frame of
// the file, and so nearly in time order overall.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/table.h"

// How well a row's time was used. The first five are effective CPU time, by how many CPUs were
// busy.
enum time_class {
    TIME_IDLE,
    TIME_POOR,
    TIME_OK,
    TIME_IDEAL,
    TIME_OVER,
    TIME_SPIN,
    TIME_OVERHEAD,
    TIME_WAIT,
    TIME_CLASS_COUNT,
};

// What a row stands for. Rows in a run mostly share one.
struct weight {
    uint64_t ns;
    uint64_t events; // for a wait: how many waits
    uint64_t samples;
};

struct wait_detail {
    uint64_t duration_ns;
    uint32_t object;
    uint32_t waker_thread;
    uint32_t waker_stack;
};

struct access_detail {
    uint64_t data_source;
    uint32_t latency;
};

struct series {
    size_t count;
    bool timed; // its value is time, not a count of events

    TABLE(uint64_t) times_ns; // of a wait: its start
    TABLE(uint32_t) threads;
    TABLE(uint16_t) cpus;
    TABLE(uint8_t) classes; // enum time_class, set by utilisation_update()
    TABLE(uint32_t) slots;  // into `stacks`
    TABLE(uint32_t) weight_indexes;
    TABLE(struct wait_detail) waits;      // empty but for waits
    TABLE(struct access_detail) accesses; // may be shorter than the others, or empty

    // The stacks that occur, which are far fewer than the nodes of the stack tree.
    TABLE(uint32_t) stacks;
    TABLE(uint32_t) slot_of_stack; // the slot plus one
    TABLE(struct weight) weights;
    struct weight total;
    uint64_t end_ns;
    uint32_t cpu_count; // one more than the highest, like the next
    uint32_t thread_count;

    struct series_index *index;
    struct tracks *tracks;
};

static inline uint32_t series_stack(const struct series *series, size_t row)
{
    return series->stacks.at[series->slots.at[row]];
}

static inline const struct weight *series_weight(const struct series *series, size_t row)
{
    return &series->weights.at[series->weight_indexes.at[row]];
}

static inline uint64_t series_duration(const struct series *series, size_t row)
{
    return series->waits.count ? series->waits.at[row].duration_ns : 0;
}

struct series *series_create(void);
void series_destroy(struct series *series); // accepts NULL
size_t series_memory_bytes(const struct series *series);

// Adds `count` rows for series_set() to fill, and gives the first.
size_t series_grow(struct series *series, size_t count);
void series_set(struct series *series, size_t row, uint64_t time_ns, uint32_t thread, uint32_t cpu,
                uint32_t stack, const struct weight *weight);
