#include "capture/bpf_rings.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/bytes.h"
#include "host/cpus.h"
#include "host/refusal.h"
#include "process/registers.h"

// Holds the largest record with room to spare.
#define SMALLEST_RING_BYTES (2 * MAX_STACK_BYTES)

struct bpf_rings {
    struct drain_ring drain_ring;
    uint8_t *mapped;
    size_t stride;
    uint32_t cpus;
    uint64_t ring_bytes;
    struct ring_buffer *doorbell;
};

uint64_t bpf_rings_set_size(struct bpf_map *rings, uint64_t least_bytes)
{
    uint64_t bytes = UINT64_C(1) << g_bit_storage(MAX(least_bytes, SMALLEST_RING_BYTES) - 1);
    // Not one for each possible CPU: a small virtual machine may claim hundreds.
    g_autoptr(GArray) online = cpus_online();
    bpf_map__set_max_entries(rings, g_array_index(online, uint32_t, online->len - 1) + 1);
    bpf_map__set_value_size(rings, (uint32_t)(sizeof(struct ring) + bytes + RING_SPARE_BYTES));
    return bytes;
}

static struct ring *ring_of(const struct bpf_rings *rings, uint32_t cpu)
{
    return (struct ring *)(rings->mapped + cpu * rings->stride);
}

static void take(struct drain_ring *drain_ring, uint64_t until_ns, struct drain_batch *batch)
{
    struct bpf_rings *rings = (struct bpf_rings *)drain_ring;
    ring_buffer__consume(rings->doorbell);
    for (uint32_t cpu = 0; cpu < rings->cpus; cpu++) {
        struct ring *ring = ring_of(rings, cpu);
        uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
        for (uint64_t tail = ring->tail; tail < head;) {
            uint64_t offset = tail & (rings->ring_bytes - 1);
            const struct ring_record *record = (const void *)(ring->data + offset);
            if (record->time_ns > until_ns)
                break;
            memcpy(drain_batch_add(batch, drain_ring, cpu, record->time_ns, record->size), record,
                   record->size);
            tail += MIN(record->size, rings->ring_bytes - offset);
            __atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
        }
    }
}

static void destroy(struct drain_ring *drain_ring)
{
    struct bpf_rings *rings = (struct bpf_rings *)drain_ring;
    ring_buffer__free(rings->doorbell);
    munmap(rings->mapped, rings->cpus * rings->stride);
    g_free(rings);
}

static int ignore_ring(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *data,
                       G_GNUC_UNUSED size_t size)
{
    return 0;
}

struct error *bpf_rings_open(struct bpf_map *rings, struct bpf_map *doorbell, struct drain *drain,
                             struct drain_receiver receiver, struct bpf_rings **out)
{
    size_t stride = bpf_map__value_size(rings);
    uint32_t cpus = bpf_map__max_entries(rings);
    uint8_t *mapped =
        mmap(NULL, cpus * stride, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(rings), 0);
    if (mapped == MAP_FAILED)
        return refusal_explain(REQUEST_BPF, errno, 0);
    struct ring_buffer *bell = ring_buffer__new(bpf_map__fd(doorbell), ignore_ring, NULL, NULL);
    if (!bell) {
        struct error *error = refusal_explain(REQUEST_BPF, errno, 0);
        munmap(mapped, cpus * stride);
        return error;
    }
    *out = g_new(struct bpf_rings, 1);
    **out = (struct bpf_rings){
        .drain_ring = {take, destroy, receiver},
        .mapped = mapped,
        .stride = stride,
        .cpus = cpus,
        .ring_bytes = stride - sizeof(struct ring) - RING_SPARE_BYTES,
        .doorbell = bell,
    };
    drain_add_ring(drain, &(*out)->drain_ring);
    drain_watch(drain, bpf_map__fd(doorbell), DRAIN_FILLING);
    return NULL;
}

uint64_t bpf_rings_lost(const struct bpf_rings *rings)
{
    uint64_t lost = 0;
    for (uint32_t cpu = 0; cpu < rings->cpus; cpu++)
        lost += __atomic_load_n(&ring_of(rings, cpu)->lost, __ATOMIC_RELAXED);
    return lost;
}

void bpf_saved_registers(const __u64 *saved, struct registers *registers)
{
#ifdef __aarch64__
    const uint64_t mode_32_bit = 0x10;
    bool is_32_bit = saved[SAVED_PC + 1] & mode_32_bit;
    memcpy(registers->values, saved, sizeof(registers->values));
    registers->known = UINT32_MAX;
#else
    const uint16_t code_segment_32_bit = 0x23;
    bool is_32_bit = (uint16_t)saved[SAVED_PC + 1] == code_segment_32_bit;
    // Where struct pt_regs keeps each DWARF register: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8...
    static const uint8_t slots[] = {10, 12, 11, 5, 13, 14, 4, SAVED_SP, 9, 8, 7, 6, 3, 2, 1, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
        registers->values[i] = saved[slots[i]];
    registers->known = (1U << G_N_ELEMENTS(slots)) - 1;
#endif
    registers->pc = saved[SAVED_PC];
    registers->architecture = is_32_bit ? ARCHITECTURE_UNSUPPORTED : ARCHITECTURE_NATIVE;
}

void bpf_record_stacks(const struct ring_record *record, size_t offset,
                       struct captured_stacks *stacks)
{
    struct bytes bytes = bytes_of((const uint8_t *)record + offset, record->size - offset);
    const struct task_stacks *head = (const void *)bytes_take(&bytes, sizeof(*head));
    if (!head)
        return;
    stacks->kernel_frames =
        (const void *)bytes_take_array(&bytes, head->kernel_frames, sizeof(uint64_t));
    stacks->kernel_frame_count = head->kernel_frames;
    stacks->has_user = head->flags & STACKS_HAVE_USER;
    stacks->top_guessed = head->flags & STACKS_TOP_GUESSED;
    if (!stacks->has_user)
        return;

    struct snapshot *user = &stacks->user;
    bpf_saved_registers(head->registers, &user->registers);
    user->interpreter_frames = bytes_take(&bytes, head->interpreter_bytes);
    user->interpreter_size = head->interpreter_bytes;
    user->segments = stacks->segments;
    while (user->segment_count < MAX_STACK_SEGMENTS) {
        uint64_t start = bytes_u64(&bytes);
        uint64_t size = bytes_u64(&bytes);
        const uint8_t *copy = bytes_take(&bytes, size);
        if (!copy)
            break;
        stacks->segments[user->segment_count++] = (struct stack_segment){start, size, copy};
    }
}
