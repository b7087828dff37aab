#include "record/waits/thread_times.h"

#include "base/clock.h"

struct thread_times {
    uint64_t written_ns;
    GArray *thread_ids, *state_us[THREAD_STATES], *switches;
    GHashTable *rows; // thread id -> its row plus one
};

struct thread_times *thread_times_create(void)
{
    struct thread_times *times = g_new0(struct thread_times, 1);
    times->thread_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    for (int state = 0; state < THREAD_STATES; state++)
        times->state_us[state] = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    times->switches = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    times->rows = g_hash_table_new(NULL, NULL);
    return times;
}

void thread_times_destroy(struct thread_times *times)
{
    if (!times)
        return;
    g_array_unref(times->thread_ids);
    for (int state = 0; state < THREAD_STATES; state++)
        g_array_unref(times->state_us[state]);
    g_array_unref(times->switches);
    g_hash_table_unref(times->rows);
    g_free(times);
}

static void set_row_count(struct thread_times *times, unsigned count)
{
    g_array_set_size(times->thread_ids, count);
    for (int state = 0; state < THREAD_STATES; state++)
        g_array_set_size(times->state_us[state], count);
    g_array_set_size(times->switches, count);
}

// In whole units, and never backwards: a total may be read while it is being changed.
static uint64_t take_gain(uint64_t *reported, uint64_t now, uint64_t unit)
{
    uint64_t gain = (MAX(now, *reported) - *reported) / unit;
    *reported += gain * unit;
    return gain;
}

void thread_times_add(struct thread_times *times, uint32_t thread_id,
                      struct thread_totals *reported, const struct thread_totals *now)
{
    unsigned place =
        GPOINTER_TO_UINT(g_hash_table_lookup(times->rows, GUINT_TO_POINTER(thread_id)));
    if (!place) {
        place = times->thread_ids->len + 1;
        set_row_count(times, place);
        g_array_index(times->thread_ids, uint32_t, place - 1) = thread_id;
        g_hash_table_insert(times->rows, GUINT_TO_POINTER(thread_id), GUINT_TO_POINTER(place));
    }
    for (int state = 0; state < THREAD_STATES; state++)
        g_array_index(times->state_us[state], uint64_t, place - 1) +=
            take_gain(&reported->state_ns[state], now->state_ns[state], NS_PER_US);
    g_array_index(times->switches, uint64_t, place - 1) +=
        take_gain(&reported->switches, now->switches, 1);
}

void thread_times_write(struct thread_times *times, const struct recording *recording,
                        uint64_t now_ns)
{
    size_t count = times->thread_ids->len;
    if (count == 0)
        return;
    Result__ThreadTimes message = RESULT__THREAD_TIMES__INIT;
    message.start_ns =
        pipeline_time(recording->pipeline, MAX(times->written_ns, recording->resumed_ns));
    message.end_ns = pipeline_time(recording->pipeline, now_ns);
    message.n_thread_ids = message.n_running_us = message.n_runnable_us = message.n_blocked_us =
        message.n_switches = count;
    message.thread_ids = (uint32_t *)times->thread_ids->data;
    message.running_us = (uint64_t *)times->state_us[THREAD_RUNNING]->data;
    message.runnable_us = (uint64_t *)times->state_us[THREAD_RUNNABLE]->data;
    message.blocked_us = (uint64_t *)times->state_us[THREAD_BLOCKED]->data;
    message.switches = (uint64_t *)times->switches->data;
    result_writer_add(recording->writer, &message.base, RESULT_ONCE);
    times->written_ns = now_ns;
    set_row_count(times, 0);
    g_hash_table_remove_all(times->rows);
}
