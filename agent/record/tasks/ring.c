#include "record/tasks/ring.h"

#include "base/clock.h"

// A process that is killed between claiming a slot and filling it must not hold up the others for
// good. So a short gap is passed over once the event behind it has waited this long.
#define PATIENCE_NS NS_PER_S
#define WIDEST_GAP 64

static bool copy_if_whole(const struct itt_reader *reader, uint64_t position,
                          struct itt_event *event)
{
    const struct itt_event *slot = &reader->shared->events[position % ITT_RING_SLOTS];
    if (__atomic_load_n(&slot->turn, __ATOMIC_ACQUIRE) != position + 1)
        return false;
    *event = *slot;
    event->name[ITT_NAME_BYTES - 1] = '\0';
    return true;
}

bool itt_reader_take(struct itt_reader *reader, uint64_t until_ns, struct itt_event *event)
{
    unsigned gap = 0;
    while (!copy_if_whole(reader, reader->tail + gap, event))
        if (++gap > WIDEST_GAP)
            return false;
    if (event->time_ns > until_ns || (gap && until_ns - event->time_ns < PATIENCE_NS))
        return false;
    reader->tail += gap + 1;
    __atomic_store_n(&reader->shared->tail, reader->tail, __ATOMIC_RELEASE);
    return true;
}

bool itt_reader_has_events(const struct itt_reader *reader)
{
    return __atomic_load_n(&reader->shared->head, __ATOMIC_RELAXED) != reader->tail;
}

uint64_t itt_reader_lost(const struct itt_reader *reader)
{
    return __atomic_load_n(&reader->shared->lost, __ATOMIC_RELAXED);
}
