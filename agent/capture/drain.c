#include "capture/drain.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/refusal.h"

#define IDLE_ROUND_MS 100
// A record is stamped before it is written; this is long enough to write one.
#define IN_FLIGHT_NS (250 * NS_PER_US)
// After a wake-up, so that a burst of records costs one round and not one each.
#define SHORTEST_GATHER_NS (3 * NS_PER_MS)
#define LONGEST_GATHER_NS (50 * NS_PER_MS)
#define MAX_QUEUED_BYTES (32U << 20)
#define BLOCK_BYTES (256U << 10)
#define MAX_SPARE_BLOCKS 32

struct entry {
    uint64_t time_ns;
    const struct drain_ring *ring;
    const void *record;
    uint32_t size;
    uint32_t cpu;
};

// Records are packed into blocks that are used again, since fresh memory costs a fault a page.
struct block {
    size_t size, used;
    uint64_t data[];
};

struct drain_batch {
    struct drain *drain;
    GArray *entries;
    GSList *blocks;
    size_t bytes;
};

struct drain {
    GThread *thread;
    uint64_t gather_ns;
    int epoll_fd, stop_fd, ready_fd;
    GMutex round_lock; // held for a round, and guards `rings`
    GPtrArray *rings;
    GAsyncQueue *batches;
    GAsyncQueue *spare_blocks;
    _Atomic size_t queued_bytes;
    _Atomic bool stopping;
};

static struct block *get_block(struct drain *drain, size_t least_bytes)
{
    struct block *block = g_async_queue_try_pop(drain->spare_blocks);
    if (!block || block->size < least_bytes) {
        g_free(block);
        size_t size = MAX(BLOCK_BYTES, least_bytes);
        block = g_malloc(sizeof(*block) + size);
        block->size = size;
    }
    block->used = 0;
    return block;
}

void *drain_batch_add(struct drain_batch *batch, const struct drain_ring *ring, uint32_t cpu,
                      uint64_t time_ns, size_t size)
{
    size_t padded = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    struct block *block = batch->blocks ? batch->blocks->data : NULL;
    if (!block || block->size - block->used < padded) {
        block = get_block(batch->drain, padded);
        batch->blocks = g_slist_prepend(batch->blocks, block);
    }
    void *record = (uint8_t *)block->data + block->used;
    block->used += padded;
    batch->bytes += padded;
    struct entry entry = {time_ns, ring, record, (uint32_t)size, cpu};
    g_array_append_val(batch->entries, entry);
    return record;
}

static void batch_free(void *item)
{
    struct drain_batch *batch = item;
    for (GSList *link = batch->blocks; link; link = link->next) {
        if (g_async_queue_length(batch->drain->spare_blocks) < MAX_SPARE_BLOCKS)
            g_async_queue_push(batch->drain->spare_blocks, link->data);
        else
            g_free(link->data);
    }
    batch->drain->queued_bytes -= batch->bytes;
    g_slist_free(batch->blocks);
    g_array_unref(batch->entries);
    g_free(batch);
}

static void run_round(struct drain *drain, uint64_t until_ns)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&drain->round_lock);
    struct drain_batch *batch = g_new0(struct drain_batch, 1);
    batch->drain = drain;
    batch->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    for (unsigned i = 0; i < drain->rings->len; i++) {
        struct drain_ring *ring = drain->rings->pdata[i];
        ring->take(ring, until_ns, batch);
    }
    drain->queued_bytes += batch->bytes;
    if (batch->entries->len == 0) {
        batch_free(batch);
        return;
    }
    g_async_queue_push(drain->batches, batch);
    eventfd_write(drain->ready_fd, 1);
}

// Where that is allowed. On an overloaded machine, an ordinary thread would run too late.
static void raise_priority(void)
{
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO,
                              &(struct sched_param){.sched_priority = 1}) != 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
}

static void *run_rounds(void *context)
{
    struct drain *drain = context;
    raise_priority();
    for (bool behind = false;;) {
        struct epoll_event woken[64];
        int count =
            epoll_wait(drain->epoll_fd, woken, G_N_ELEMENTS(woken), behind ? 1 : IDLE_ROUND_MS);
        if (drain->stopping)
            return NULL;
        uint64_t delay_ns = count > 0 ? drain->gather_ns : 0;
        for (int i = 0; i < count; i++)
            if (woken[i].data.u32 == DRAIN_FILLING)
                delay_ns = IN_FLIGHT_NS;
        g_usleep(delay_ns / NS_PER_US);
        behind = drain->queued_bytes > MAX_QUEUED_BYTES;
        if (!behind)
            run_round(drain, clock_now_ns() - IN_FLIGHT_NS);
    }
}

void drain_watch(struct drain *drain, int fd, enum drain_wakeup meaning)
{
    // Edge-triggered, because only a round can tell that there is no more to take.
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u32 = meaning};
    epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void ring_destroy(void *item)
{
    struct drain_ring *ring = item;
    ring->destroy(ring);
}

struct drain *drain_create(uint64_t interval_ns)
{
    struct drain *drain = g_new0(struct drain, 1);
    drain->gather_ns = CLAMP(interval_ns, SHORTEST_GATHER_NS, LONGEST_GATHER_NS);
    drain->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    drain->rings = g_ptr_array_new_with_free_func(ring_destroy);
    drain->batches = g_async_queue_new_full(batch_free);
    drain->spare_blocks = g_async_queue_new_full(g_free);
    drain_watch(drain, drain->stop_fd, DRAIN_FILLING);
    return drain;
}

struct error *drain_start(struct drain *drain)
{
    if (drain->epoll_fd < 0 || drain->stop_fd < 0 || drain->ready_fd < 0)
        return refusal_explain(REQUEST_THREAD, EMFILE, 0);
    drain->thread = g_thread_try_new("drain", run_rounds, drain, NULL);
    return drain->thread ? NULL : refusal_explain(REQUEST_THREAD, EAGAIN, 0);
}

void drain_destroy(struct drain *drain)
{
    if (!drain)
        return;
    drain->stopping = true;
    eventfd_write(drain->stop_fd, 1);
    if (drain->thread)
        g_thread_join(drain->thread);
    g_async_queue_unref(drain->batches);
    g_async_queue_unref(drain->spare_blocks);
    g_ptr_array_unref(drain->rings);
    close(drain->epoll_fd);
    close(drain->stop_fd);
    close(drain->ready_fd);
    g_free(drain);
}

void drain_add_ring(struct drain *drain, struct drain_ring *ring)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&drain->round_lock);
    g_ptr_array_add(drain->rings, ring);
}

int drain_ready_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

static int compare_times(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void drain_deliver(struct drain *drain)
{
    eventfd_t rounds = 0;
    eventfd_read(drain->ready_fd, &rounds);
    // Only what is there now, so that a flood cannot keep the recorder from its other duties.
    for (int left = g_async_queue_length(drain->batches); left > 0; left--) {
        struct drain_batch *batch = g_async_queue_pop(drain->batches);
        g_array_sort(batch->entries, compare_times);
        for (unsigned i = 0; i < batch->entries->len; i++) {
            const struct entry *entry = &g_array_index(batch->entries, struct entry, i);
            const struct drain_receiver *receiver = &entry->ring->receiver;
            receiver->receive(receiver->context, entry->cpu, entry->record, entry->size);
        }
        batch_free(batch);
    }
}

void drain_catch_up(struct drain *drain)
{
    uint64_t now_ns = clock_now_ns();
    g_usleep(IN_FLIGHT_NS / NS_PER_US);
    run_round(drain, now_ns);
    drain_deliver(drain);
}
