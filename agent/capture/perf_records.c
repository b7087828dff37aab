#include "capture/perf_records.h"

#include "base/bytes.h"
#include "process/registers.h"

#define BUILD_ID_FIELD_BYTES 20
#define BRANCH_ENTRY_WORDS 3
// Newer than the oldest kernel headers that we build with.
#define BRANCH_SAMPLE_COUNTERS (1U << 19)

static uint64_t optional_u64(struct bytes *bytes, uint64_t present)
{
    return present ? bytes_u64(bytes) : 0;
}

static const uint64_t *take_words(struct bytes *bytes, uint64_t count)
{
    // A record's own sizes decide this, and a damaged one can get it wrong.
    bytes->failed |= (uintptr_t)bytes->at % sizeof(uint64_t) != 0;
    return (const uint64_t *)bytes_take_array(bytes, count, sizeof(uint64_t));
}

static void read_task(struct bytes *bytes, struct capture_record *record)
{
    record->pid = (pid_t)bytes_u32(bytes);
    record->tid = (pid_t)bytes_u32(bytes);
}

static void skip_counter_values(struct bytes *bytes, uint64_t format)
{
    uint64_t values = format & PERF_FORMAT_GROUP ? bytes_u64(bytes) : 1;
    optional_u64(bytes, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    optional_u64(bytes, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t words_each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
    bytes_take_array(bytes, values, words_each * sizeof(uint64_t));
}

static void skip_branches(struct bytes *bytes, uint64_t branch_type)
{
    uint64_t count = bytes_u64(bytes);
    optional_u64(bytes, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    size_t words_each = BRANCH_ENTRY_WORDS + !!(branch_type & BRANCH_SAMPLE_COUNTERS);
    bytes_take_array(bytes, count, words_each * sizeof(uint64_t));
}

// The chain is runs of addresses, each opened by a marker that says whose they are.
static void read_chain(struct bytes *bytes, struct captured_stacks *stacks)
{
    uint64_t count = bytes_u64(bytes);
    const uint64_t *chain = take_words(bytes, count);
    for (size_t at = 0, end; chain && at < count; at = end) {
        for (end = at + 1; end < count && chain[end] < (uint64_t)PERF_CONTEXT_MAX;)
            end++;
        if (chain[at] == (uint64_t)PERF_CONTEXT_KERNEL) {
            stacks->kernel_frames = chain + at + 1;
            stacks->kernel_frame_count = end - at - 1;
        } else if (chain[at] == (uint64_t)PERF_CONTEXT_USER && end > at + 1) {
            stacks->has_user = true;
            stacks->user.registers.pc = chain[at + 1];
            stacks->user.frame_pointer_chain = chain + at + 1;
            stacks->user.frame_pointer_count = end - at - 1;
        }
    }
}

static void read_user_registers(struct bytes *bytes, uint64_t mask, struct captured_stacks *stacks)
{
    uint64_t abi = bytes_u64(bytes);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    const uint64_t *values = take_words(bytes, (uint64_t)__builtin_popcountll(mask));
    if (!values)
        return;
    stacks->has_user = true;
    registers_from_perf(&stacks->user.registers, stacks->user.registers.architecture, mask, values);
    if (abi == PERF_SAMPLE_REGS_ABI_32)
        stacks->user.registers.architecture = ARCHITECTURE_UNSUPPORTED;
}

static void read_user_stack(struct bytes *bytes, struct captured_stacks *stacks)
{
    uint64_t reserved = bytes_u64(bytes);
    const uint8_t *copy = bytes_take(bytes, reserved);
    uint64_t used = optional_u64(bytes, reserved);
    uint64_t sp = registers_sp(&stacks->user.registers);
    if (bytes->failed || used == 0 || used > reserved || sp == 0)
        return;
    stacks->segments[0] = (struct stack_segment){sp, used, copy};
    stacks->user.segment_count = 1;
}

static void read_sample_head(struct bytes *bytes, const struct perf_event_attr *attr,
                             struct capture_record *record)
{
    uint64_t type = attr->sample_type;
    record->perf_id = optional_u64(bytes, type & PERF_SAMPLE_IDENTIFIER);
    record->sample.ip = optional_u64(bytes, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        read_task(bytes, record);
    record->time_ns = optional_u64(bytes, type & PERF_SAMPLE_TIME);
    optional_u64(bytes, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        record->perf_id = bytes_u64(bytes);
    optional_u64(bytes, type & PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)optional_u64(bytes, type & PERF_SAMPLE_CPU);
    uint64_t fixed_period = attr->freq ? 1 : attr->sample_period;
    record->sample.period = type & PERF_SAMPLE_PERIOD ? bytes_u64(bytes) : fixed_period;
}

static void read_up_to_stack(struct bytes *bytes, const struct perf_event_attr *attr,
                             enum architecture architecture, struct capture_record *record)
{
    struct captured_stacks *stacks = &record->sample.stacks;
    stacks->user.registers.architecture = architecture;
    stacks->user.segments = stacks->segments;
    read_sample_head(bytes, attr, record);
    if (attr->sample_type & PERF_SAMPLE_READ)
        skip_counter_values(bytes, attr->read_format);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_chain(bytes, stacks);
    if (attr->sample_type & PERF_SAMPLE_RAW)
        bytes_take(bytes, bytes_u32(bytes));
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(bytes, attr->branch_sample_type);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        read_user_registers(bytes, attr->sample_regs_user, stacks);
}

static void read_sample(struct bytes *bytes, const struct perf_event_attr *attr, uint16_t misc,
                        enum architecture architecture, struct capture_record *record)
{
    struct captured_sample *sample = &record->sample;
    record->kind = RECORD_SAMPLE;
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    read_up_to_stack(bytes, attr, architecture, record);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        read_user_stack(bytes, &sample->stacks);
    sample->latency = (uint32_t)optional_u64(bytes, attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE);
    sample->data_source = optional_u64(bytes, attr->sample_type & PERF_SAMPLE_DATA_SRC);

    // A recording without stacks still has the sampled address.
    if (!sample->in_kernel && !sample->stacks.has_user) {
        sample->stacks.has_user = true;
        sample->stacks.user.registers.pc = sample->ip;
    } else if (sample->in_kernel && sample->stacks.kernel_frame_count == 0) {
        sample->stacks.kernel_frames = &sample->ip;
        sample->stacks.kernel_frame_count = 1;
    }
}

static void read_build_id(struct bytes *bytes, struct build_id *build_id)
{
    uint8_t size = (uint8_t)bytes_u32(bytes);
    const uint8_t *field = bytes_take(bytes, BUILD_ID_FIELD_BYTES);
    if (!field || size > BUILD_ID_FIELD_BYTES)
        return;
    build_id->size = size;
    memcpy(build_id->bytes, field, size);
}

static void read_mapping(struct bytes *bytes, const struct perf_event_header *header,
                         struct capture_record *record)
{
    struct mmap_record *file = &record->mapping.file;
    record->kind = RECORD_MAPPING;
    read_task(bytes, record);
    file->time_ns = record->time_ns;
    file->start = bytes_u64(bytes);
    file->size = bytes_u64(bytes);
    file->file_offset = bytes_u64(bytes);
    if (header->type == PERF_RECORD_MMAP2 && (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        read_build_id(bytes, &file->build_id);
    } else if (header->type == PERF_RECORD_MMAP2) {
        file->device_major = bytes_u32(bytes);
        file->device_minor = bytes_u32(bytes);
        file->inode = bytes_u64(bytes);
        file->inode_generation = bytes_u64(bytes);
    }
    optional_u64(bytes, header->type == PERF_RECORD_MMAP2); // protection and flags
    file->path = bytes_string(bytes);
    record->mapping.executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
    record->mapping.in_kernel =
        (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void read_fork_or_exit(struct bytes *bytes, struct capture_record *record)
{
    record->pid = (pid_t)bytes_u32(bytes);
    record->parent.pid = (pid_t)bytes_u32(bytes);
    record->tid = (pid_t)bytes_u32(bytes);
    record->parent.tid = (pid_t)bytes_u32(bytes);
}

// Records other than samples end in those of a sample's fields that say who and when.
static void read_trailer(struct bytes *bytes, uint64_t type, struct capture_record *record)
{
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    size_t size = (size_t)__builtin_popcountll(type & fields) * sizeof(uint64_t);
    if (size > bytes->left) {
        bytes->failed = true;
        return;
    }
    bytes->left -= size;
    struct bytes trailer = bytes_of(bytes->at + bytes->left, size);
    if (type & PERF_SAMPLE_TID)
        read_task(&trailer, record);
    record->time_ns = optional_u64(&trailer, type & PERF_SAMPLE_TIME);
    record->perf_id = optional_u64(&trailer, type & PERF_SAMPLE_ID);
    optional_u64(&trailer, type & PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)optional_u64(&trailer, type & PERF_SAMPLE_CPU);
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->perf_id = bytes_u64(&trailer);
}

static void read_body(struct bytes *bytes, const struct perf_event_header *header,
                      struct capture_record *record)
{
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(bytes, header, record);
        break;
    case PERF_RECORD_COMM:
        record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
        read_task(bytes, record);
        record->name = bytes_string(bytes);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        read_fork_or_exit(bytes, record);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = RECORD_LOST;
        optional_u64(bytes, header->type == PERF_RECORD_LOST);
        record->lost = bytes_u64(bytes);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        record->kind = header->type == PERF_RECORD_THROTTLE ? RECORD_THROTTLE : RECORD_UNTHROTTLE;
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->kind =
            header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RECORD_SWITCH_OUT : RECORD_SWITCH_IN;
        record->preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    default:
        break;
    }
}

bool perf_record_decode(const struct perf_event_attr *attr, enum architecture architecture,
                        const void *data, size_t size, struct capture_record *record)
{
    capture_record_clear(record);
    struct bytes bytes = bytes_of(data, size);
    const struct perf_event_header *header = (const void *)take_words(&bytes, 1);
    if (!header)
        return false;
    if (header->type == PERF_RECORD_SAMPLE) {
        read_sample(&bytes, attr, header->misc, architecture, record);
    } else {
        read_trailer(&bytes, attr->sample_id_all ? attr->sample_type : 0, record);
        read_body(&bytes, header, record);
    }
    return !bytes.failed;
}

size_t perf_record_stack_offset(const struct perf_event_attr *attr, const void *data, size_t size)
{
    struct bytes bytes = bytes_of(data, size);
    const struct perf_event_header *header = (const void *)take_words(&bytes, 1);
    if (!header || header->type != PERF_RECORD_SAMPLE ||
        !(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return 0;
    struct capture_record record;
    capture_record_clear(&record);
    read_up_to_stack(&bytes, attr, ARCHITECTURE_NATIVE, &record);
    return bytes.failed ? 0 : size - bytes.left;
}
