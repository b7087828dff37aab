// The ring of ITT events, every byte of which is the target's to write.
#include <glib.h>

#include "base/clock.h"
#include "record/tasks/ring.h"
#include "record/tasks/tracker.h"

#define THREADS 4
#define NOW_NS (10 * NS_PER_S)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_span(G_GNUC_UNUSED void *context, const struct task_span *span)
{
    g_assert(span->pid == 0 && span->tid < THREADS);
    g_assert(span->start_ns < span->end_ns && span->end_ns <= NOW_NS);
    g_assert(strlen(span->name) < ITT_NAME_BYTES);
}

// Each six bytes make a slot that is plausible enough to get past the first checks.
static void fill_slot(struct itt_event *slot, uint64_t position, const uint8_t *bytes)
{
    *slot = (struct itt_event){position + 1 + bytes[0] / 224,
                               bytes[1] * (NOW_NS / 250),
                               bytes[2] / 224,
                               bytes[2] % 8,
                               bytes[3] % 4,
                               bytes[4] % 80};
    memset(slot->name, bytes[5], ITT_NAME_BYTES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct itt_channel shared;
    static struct itt_reader reader = {&shared};
    const size_t count = MIN(size / 6, ITT_RING_SLOTS / 2);
    for (size_t i = 0; i < count; i++)
        fill_slot(&shared.events[(reader.tail + i) % ITT_RING_SLOTS], reader.tail + i,
                  data + 6 * i);
    const uint64_t end = reader.tail + count;

    struct task_tracker *tracker = task_tracker_create(check_span, NULL);
    for (uint32_t tid = 0; tid < THREADS; tid++)
        task_tracker_begin_thread(tracker, 0, tid);
    task_tracker_end_thread(tracker, 0, NOW_NS / 2);
    for (struct itt_event event; itt_reader_take(&reader, NOW_NS, &event);) {
        g_assert(reader.tail <= end);
        task_tracker_follow(tracker, &event);
        shared.tail = event.time_ns;
    }
    task_tracker_sweep(tracker, NOW_NS);
    task_tracker_cut(tracker, NOW_NS);
    task_tracker_destroy(tracker);
    reader.tail = end;
    return 0;
}
