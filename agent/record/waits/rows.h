// Rows of a Waits message.
#pragma once

#include "result/writer.h"

struct wait_row {
    uint64_t start_ns; // since the recording started
    uint64_t duration_ns, weight_ns, count;
    uint32_t thread_id, stack_id, object_id, waker_thread_id, waker_stack_id;
};

// Writes an array of struct wait_row, and empties it.
void wait_rows_write(GArray *rows, struct result_writer *writer);
