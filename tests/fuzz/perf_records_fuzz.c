// Any record, under any layout.
#include <glib.h>

#include "base/bytes.h"
#include "capture/perf_records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Whatever a decoded record points at must lie inside the input.
static void touch_stacks(const struct captured_stacks *stacks)
{
    const struct snapshot *user = &stacks->user;
    g_free(g_memdup2(stacks->kernel_frames, stacks->kernel_frame_count * sizeof(uint64_t)));
    g_free(g_memdup2(user->frame_pointer_chain, user->frame_pointer_count * sizeof(uint64_t)));
    for (size_t i = 0; i < user->segment_count; i++)
        g_free(g_memdup2(user->segments[i].bytes, user->segments[i].size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = bytes_of(data, size);
    struct perf_event_attr attr = {0};
    attr.sample_type = bytes_u32(&bytes);
    attr.read_format = bytes_u8(&bytes);
    attr.sample_id_all = bytes_u8(&bytes) & 1;
    attr.branch_sample_type = bytes_u32(&bytes);
    attr.sample_regs_user = bytes_u64(&bytes);
    enum architecture architecture = bytes_u8(&bytes) % (ARCHITECTURE_UNSUPPORTED + 1);
    g_autofree void *aligned = g_memdup2(bytes.at, bytes.left);

    struct capture_record record;
    g_assert(perf_record_stack_offset(&attr, aligned, bytes.left) <= bytes.left);
    if (!perf_record_decode(&attr, architecture, aligned, bytes.left, &record))
        return 0;
    if (record.kind == RECORD_SAMPLE)
        touch_stacks(&record.sample.stacks);
    else if (record.kind == RECORD_MAPPING)
        g_free(g_strdup(record.mapping.file.path));
    else if (record.kind == RECORD_EXEC || record.kind == RECORD_RENAME)
        g_free(g_strdup(record.name));
    return 0;
}
