// Writes records into this CPU's ring: ring_begin(), any number of ring_append(), ring_publish().
// A program must not interrupt another that writes to the same ring, so each object has its own.
#pragma once

#include "capture/bpf/kernel.bpf.h"

// A power of two. The recorder sets it together with the map's sizes.
const volatile __u64 ring_bytes = 1 << 21;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct ring));
} rings SEC(".maps");

// Wakes the recorder early when a ring is filling.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} doorbell SEC(".maps");

// Room for MAX_WRITE_BYTES at an offset into the data.
static __always_inline void *ring_at(struct ring *ring, __u64 offset)
{
    barrier_var(offset);
    if (offset > ring_bytes + MAX_RECORD_BYTES)
        return NULL;
    return ring->data + offset;
}

static __always_inline void *ring_append(struct ring *ring, __u64 size)
{
    void *start = ring_at(ring, ring->cursor);
    ring->cursor += size;
    return start;
}

static __always_inline struct ring *ring_of_this_cpu(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&rings, &cpu);
}

// NULL, and counted as lost, unless there is room for a record of up to `most_bytes`.
static __always_inline struct ring *ring_begin(__u64 most_bytes)
{
    struct ring *ring = ring_of_this_cpu();
    if (!ring)
        return NULL;
    if (ring->head - *(volatile __u64 *)&ring->tail + most_bytes > ring_bytes) {
        ring->lost++;
        return NULL;
    }
    ring->cursor = ring->head & (ring_bytes - 1);
    ring->piece = 0;
    return ring;
}

static __always_inline void ring_publish(struct ring *ring)
{
    __u64 start = ring->head & (ring_bytes - 1);
    struct ring_record *record = ring_at(ring, start);
    if (!record)
        return;
    record->size = ring->cursor - start;
    __u64 head = ring->head + (ring->cursor < ring_bytes ? ring->cursor : ring_bytes) - start;
#ifdef __TARGET_ARCH_arm64
    // The exchange is the barrier that puts the record before the head.
    __sync_lock_test_and_set(&ring->head, head);
#else
    barrier();
    ring->head = head;
#endif
    __u64 tail = ring->tail;
    if (head - tail > ring_bytes / 4 && ring->rung_at_tail != tail + 1) {
        ring->rung_at_tail = tail + 1;
        bpf_ringbuf_output(&doorbell, &tail, sizeof(tail), BPF_RB_FORCE_WAKEUP);
    }
}
