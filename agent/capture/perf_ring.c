#include "capture/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/perf_records.h"
#include "events/plan.h"
#include "host/refusal.h"

#define WORD sizeof(uint64_t)
// Room for all that comes before the stack copy, unless the call chains are unusually long.
#define SAMPLE_HEAD_BYTES 4096

struct perf_ring {
    struct drain_ring drain_ring;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint32_t cpu;
    struct perf_event_attr attr;
};

static void copy_out(const struct perf_ring *ring, void *to, uint64_t position, size_t size)
{
    size_t offset = position & (ring->size - 1);
    size_t before_end = MIN(size, ring->size - offset);
    memcpy(to, ring->data + offset, before_end);
    memcpy((uint8_t *)to + before_end, ring->data, size - before_end);
}

// Records are whole words, so a word never wraps.
static const void *word_at(const struct perf_ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static uint64_t read_word(const struct perf_ring *ring, uint64_t position)
{
    return *(const uint64_t *)word_at(ring, position);
}

static uint64_t record_time_ns(const struct perf_ring *ring, uint64_t position)
{
    const struct perf_event_header *header = word_at(ring, position);
    if (header->type != PERF_RECORD_SAMPLE)
        return read_word(ring, position + header->size - 2 * WORD);
    size_t words_before = ring->attr.sample_type & PERF_SAMPLE_IP ? 4 : 3;
    return read_word(ring, position + words_before * WORD);
}

static void take_record(struct perf_ring *ring, uint64_t position, size_t size, uint64_t time_ns,
                        struct drain_batch *batch)
{
    uint64_t head[SAMPLE_HEAD_BYTES / WORD];
    copy_out(ring, head, position, MIN(size, sizeof(head)));
    size_t stack_at = perf_record_stack_offset(&ring->attr, head, MIN(size, sizeof(head)));
    uint64_t reserved = stack_at ? read_word(ring, position + stack_at) : 0;
    if (reserved == 0) {
        copy_out(ring, drain_batch_add(batch, &ring->drain_ring, ring->cpu, time_ns, size),
                 position, size);
        return;
    }
    size_t rest_at = stack_at + WORD + reserved;
    uint64_t kept = MAX(WORD, (read_word(ring, position + rest_at) + WORD - 1) & -WORD);
    size_t kept_size = size - reserved + kept;
    uint8_t *to = drain_batch_add(batch, &ring->drain_ring, ring->cpu, time_ns, kept_size);
    memcpy(to, head, stack_at);
    memcpy(to + stack_at, &kept, WORD);
    copy_out(ring, to + stack_at + WORD, position + stack_at + WORD, kept);
    copy_out(ring, to + stack_at + WORD + kept, position + rest_at, size - rest_at);
}

static void take(struct drain_ring *drain_ring, uint64_t until_ns, struct drain_batch *batch)
{
    struct perf_ring *ring = (struct perf_ring *)drain_ring;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        const struct perf_event_header *header = word_at(ring, tail);
        uint64_t time_ns = record_time_ns(ring, tail);
        if (time_ns > until_ns)
            break;
        take_record(ring, tail, header->size, time_ns, batch);
        tail += header->size;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
}

static void destroy(struct drain_ring *drain_ring)
{
    struct perf_ring *ring = (struct perf_ring *)drain_ring;
    munmap(ring->control, (size_t)getpagesize() + ring->size);
    g_free(ring);
}

// A ring belongs to an idle event of our own, so that it does not depend on any thread of the
// target.
static int open_anchor(uint32_t cpu, const struct ring_request *request)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = request->urgent ? 1 : (uint32_t)(request->bytes / 4),
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    // The machine's first event on a task waits 10 ms or more, and slows every context switch.
    int fd = event_open(&attr, -1, (int)cpu, -1);
    return fd >= 0 ? fd : event_open(&attr, 0, (int)cpu, -1);
}

static struct error *map_each(const GArray *cpus, const struct perf_event_attr *layout,
                              const struct ring_request *request, GArray *fds, GPtrArray *rings)
{
    size_t page = (size_t)getpagesize();
    for (unsigned i = 0; i < cpus->len; i++) {
        uint32_t cpu = g_array_index(cpus, uint32_t, i);
        int fd = open_anchor(cpu, request);
        if (fd < 0)
            return refusal_explain(REQUEST_TASK_EVENT, errno, 0);
        g_array_append_val(fds, fd);
        uint8_t *mapped =
            mmap(NULL, page + request->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (mapped == MAP_FAILED)
            return refusal_explain(REQUEST_RING, errno, 0);
        struct perf_ring ring = {
            .drain_ring = {take, destroy, request->receiver},
            .control = (void *)mapped,
            .data = mapped + page,
            .size = request->bytes,
            .cpu = cpu,
            .attr = *layout,
        };
        g_ptr_array_add(rings, g_memdup2(&ring, sizeof(ring)));
    }
    return NULL;
}

struct error *perf_rings_open(struct drain *drain, const GArray *cpus,
                              const struct perf_event_attr *layout, struct ring_request *request,
                              GArray *fds)
{
    g_autoptr(GPtrArray) rings = g_ptr_array_new_with_free_func((GDestroyNotify)destroy);
    request->bytes = MAX(request->bytes, (size_t)getpagesize());
    for (struct error *error; (error = map_each(cpus, layout, request, fds, rings));) {
        if (request->bytes / 2 < MAX(request->least_bytes, (size_t)getpagesize()))
            return error;
        log_debug("no rings of %zu bytes: %s", request->bytes, error->message);
        error_free(error);
        g_ptr_array_set_size(rings, 0);
        g_array_set_size(fds, 0);
        request->bytes /= 2;
    }
    g_ptr_array_set_free_func(rings, NULL);
    for (unsigned i = 0; i < rings->len; i++) {
        drain_add_ring(drain, rings->pdata[i]);
        drain_watch(drain, g_array_index(fds, int, i),
                    request->urgent ? DRAIN_NEWS : DRAIN_FILLING);
    }
    return NULL;
}
