// Copies the current thread's CPython frames with a sample.
#pragma once

#include "capture/bpf/kernel.bpf.h"
#include "runtimes/python_walk.h"

#define PYTHON_DESCRIBED_SLOTS 16384
// A pthread_t is the thread pointer, or lies just below it.
#define PTHREAD_SIZE_BOUND 4096

_Static_assert(PYTHON_MAX_SAMPLE_BYTES <= MAX_INTERPRETER_BYTES, "a record has no room for it");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 2048);
    __type(key, __u32);
    __type(value, struct python_process);
} python_processes SEC(".maps");

// The ids of code that has been described. One that is pushed out is merely described again.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_DESCRIBED_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} python_described SEC(".maps");

// By a hash of the thread pointer, where a thread's state was last found: the list can be long.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_MAX_THREADS);
    __type(key, __u32);
    __type(value, __u64);
} python_threads SEC(".maps");

static __always_inline long python_read(__attribute__((unused)) struct python_walk *walk, void *to,
                                        __u32 size, __u64 from)
{
    return bpf_probe_read_user(to, size, (const void *)from);
}

static __always_inline __u64 *python_slot_of(__u64 id)
{
    __u32 slot = id % PYTHON_DESCRIBED_SLOTS;
    return bpf_map_lookup_elem(&python_described, &slot);
}

static __always_inline bool python_is_described(__attribute__((unused)) struct python_walk *walk,
                                                __u64 id)
{
    __u64 *slot = python_slot_of(id);
    return slot && *slot == id;
}

static __always_inline void python_set_described(__attribute__((unused)) struct python_walk *walk,
                                                 __u64 id)
{
    __u64 *slot = python_slot_of(id);
    if (slot)
        *slot = id;
}

// Returns how many bytes it wrote.
static __always_inline __u32 python_copy_frames(struct task_struct *task, __u32 pid, void *room)
{
    const struct python_process *process = bpf_map_lookup_elem(&python_processes, &pid);
    if (!process)
        return 0;
    struct python_walk walk = {.process = process,
                               .sample = room,
                               .id_offset = process->layout.thread_id,
                               .id = thread_pointer(task),
                               .id_slack = PTHREAD_SIZE_BOUND};
    __u32 slot = python_mix(pid, walk.id) % PYTHON_MAX_THREADS;
    __u64 *last_found = bpf_map_lookup_elem(&python_threads, &slot);
    if (!last_found)
        return 0;
    walk.thread = *last_found;
    python_try_thread(0, &walk);
    __u64 found = walk.thread;
    python_begin(&walk);
    if (!walk.frame) {
        bpf_loop(PYTHON_MAX_THREADS, python_try_thread, &walk, 0);
        found = walk.thread;
    }
    bpf_loop(PYTHON_MAX_FRAMES, python_copy_frame, &walk, 0);
    // A state that has been freed gives no frames.
    *last_found = walk.sample->size > sizeof(struct python_sample) ? found : 0;
    return walk.sample->size;
}
