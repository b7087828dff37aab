#include "record/waits/rows.h"

#include "base/clock.h"

// Keeps a message far below the size of a frame.
#define ROWS_PER_MESSAGE 4096

struct columns {
    int64_t start_us_deltas[ROWS_PER_MESSAGE];
    uint64_t durations_us[ROWS_PER_MESSAGE], weights_us[ROWS_PER_MESSAGE], counts[ROWS_PER_MESSAGE];
    uint32_t thread_ids[ROWS_PER_MESSAGE], stack_ids[ROWS_PER_MESSAGE],
        object_ids[ROWS_PER_MESSAGE];
    uint32_t waker_thread_ids[ROWS_PER_MESSAGE], waker_stack_ids[ROWS_PER_MESSAGE];
};

static uint64_t nearest_us(uint64_t ns)
{
    return (ns + NS_PER_US / 2) / NS_PER_US;
}

static void write_message(const struct wait_row *rows, size_t count, struct result_writer *writer)
{
    g_autofree struct columns *columns = g_new(struct columns, 1);
    uint64_t last_us = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t start_us = nearest_us(rows[i].start_ns);
        columns->start_us_deltas[i] = (int64_t)(start_us - last_us);
        last_us = start_us;
        columns->durations_us[i] = nearest_us(rows[i].duration_ns);
        columns->weights_us[i] = nearest_us(rows[i].weight_ns);
        columns->counts[i] = rows[i].count;
        columns->thread_ids[i] = rows[i].thread_id;
        columns->stack_ids[i] = rows[i].stack_id;
        columns->object_ids[i] = rows[i].object_id;
        columns->waker_thread_ids[i] = rows[i].waker_thread_id;
        columns->waker_stack_ids[i] = rows[i].waker_stack_id;
    }
    Result__Waits message = RESULT__WAITS__INIT;
#define SET_COLUMN(name) (message.n_##name = count, message.name = columns->name)
    SET_COLUMN(start_us_deltas);
    SET_COLUMN(durations_us);
    SET_COLUMN(weights_us);
    SET_COLUMN(counts);
    SET_COLUMN(thread_ids);
    SET_COLUMN(stack_ids);
    SET_COLUMN(object_ids);
    SET_COLUMN(waker_thread_ids);
    SET_COLUMN(waker_stack_ids);
    result_writer_add(writer, &message.base, RESULT_ONCE);
}

static int compare_starts(const void *left, const void *right)
{
    const struct wait_row *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void wait_rows_write(GArray *rows, struct result_writer *writer)
{
    g_array_sort(rows, compare_starts);
    for (size_t first = 0; first < rows->len; first += ROWS_PER_MESSAGE)
        write_message(&g_array_index(rows, struct wait_row, first),
                      MIN(ROWS_PER_MESSAGE, rows->len - first), writer);
    g_array_set_size(rows, 0);
}
