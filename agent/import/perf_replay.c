#include "import/perf_replay.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/perf_records.h"
#include "host/platform.h"
#include "process/registers.h"
#include "record/managed.h"

// Without rounds to go by, the older half is played when this much is waiting.
#define MOST_WAITING_BYTES (256U << 20)
#define BYTES_PER_WAITING_RECORD 48
#define SAMPLES_BETWEEN_POLLS 2048
#define NAMING_TIMEOUT_NS (300 * NS_PER_S)
#define KERNEL_PREFIX "[kernel.kallsyms]"
#define FIELDS_BEFORE_VALUES                                                        \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
     PERF_SAMPLE_PERIOD)

struct waiting {
    uint64_t time_ns;
    const struct perf_event *event;
    void *data;
    size_t size;
};

struct perf_replay {
    struct import *import;
    struct perf_header *header;
    struct pipeline *pipeline; // NULL until the first record is played
    struct managed *managed;
    enum architecture architecture;
    bool same_kernel;
    GArray *queue;
    size_t waiting_bytes;
    uint64_t latest_ns, latest_of_last_round_ns;
    uint64_t first_sample_ns, last_sample_ns;
    uint64_t idle_ns;
    uint64_t lost_in_rings, lost_of_events, malformed;
};

static void waiting_clear(void *waiting)
{
    g_free(((struct waiting *)waiting)->data);
}

struct perf_replay *perf_replay_create(struct import *import, struct perf_header *header)
{
    struct perf_replay *replay = g_new0(struct perf_replay, 1);
    replay->import = import;
    replay->header = header;
    replay->queue = g_array_new(FALSE, FALSE, sizeof(struct waiting));
    g_array_set_clear_func(replay->queue, waiting_clear);
    return replay;
}

void perf_replay_destroy(struct perf_replay *replay)
{
    g_clear_pointer(&replay->managed, managed_finish);
    pipeline_destroy(replay->pipeline);
    g_array_unref(replay->queue);
    g_free(replay);
}

static void write_header(struct perf_replay *replay)
{
    struct perf_header *header = replay->header;
    uint64_t fields = 0;
    for (unsigned i = 0; i < header->events->len; i++) {
        const struct perf_event *event = header->events->pdata[i];
        fields |= event->attr.sample_type;
        result_writer_scale(replay->import->writer, event->id, perf_event_is_clock(event), 1);
    }
    Result__Recording *recording = &replay->import->recording;
    recording->platform = &header->platform;
    recording->command = (char **)header->command->pdata;
    recording->n_command = header->command->len;
    // With idle time among the samples, they say nothing of how well the CPUs were used.
    recording->usable_cpus = replay->idle_ns ? 0 : header->platform.logical_cpus;
    recording->lacks_time = !(fields & PERF_SAMPLE_TIME);
    recording->lacks_threads = !(fields & PERF_SAMPLE_TID);
    recording->lacks_cpus = !(fields & PERF_SAMPLE_CPU);
    if (header->unix_less_clock_ns)
        recording->started_unix_ns =
            (int64_t)(replay->first_sample_ns + header->unix_less_clock_ns);
    g_autoptr(GArray) events = perf_header_describe_events(header);
    import_write_header(replay->import, (Result__Event *)events->data, events->len);
    if (!(fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        import_warn(replay->import, CODE_STACKS_TRUNCATED,
                    "record with 'perf record --call-graph dwarf', or with 'hotline record'",
                    g_strdup("perf recorded no call stacks, so no sample has callers"));
}

static void start(struct perf_replay *replay)
{
    const Result__Platform *platform = &replay->header->platform;
    replay->architecture = *platform->architecture ? architecture_from_name(platform->architecture)
                                                   : ARCHITECTURE_NATIVE;
    struct pipeline_options options = {PROCESSES_IMPORTED, replay->import->options->naming,
                                       .foreign_kernel = !replay->same_kernel};
    replay->pipeline = pipeline_create(replay->import->writer, &options);
    replay->managed = managed_start(replay->pipeline, replay->import->writer, -1, RUNTIME_OTHER);
    write_header(replay);
}

static void play_sample(struct perf_replay *replay, struct capture_record *record,
                        const struct perf_event *event, uint64_t period)
{
    uint64_t *samples = &replay->import->status.samples;
    if (!*samples) {
        replay->first_sample_ns = record->time_ns;
        pipeline_set_start(replay->pipeline, record->time_ns);
    }
    replay->last_sample_ns = MAX(replay->last_sample_ns, record->time_ns);
    if (event->attr.sample_type & PERF_SAMPLE_TID && !record->pid && perf_event_is_clock(event))
        replay->idle_ns += period;
    record->sample.event_id = event->id;
    record->sample.period = period;
    pipeline_feed(replay->pipeline, record);
    if (++*samples % SAMPLES_BETWEEN_POLLS == 0)
        pipeline_flush(replay->pipeline, THREADS_WITH_IDS, record->time_ns);
}

// With `{a,b}:S`, one sample carries the totals of a group, and stands for each member's growth.
static void play_group(struct perf_replay *replay, struct capture_record *record,
                       const struct waiting *waiting)
{
    const struct perf_event_attr *attr = &waiting->event->attr;
    struct bytes bytes = bytes_of(waiting->data, waiting->size);
    bytes_take_array(&bytes, 1 + __builtin_popcountll(attr->sample_type & FIELDS_BEFORE_VALUES),
                     sizeof(uint64_t));
    uint64_t count = bytes_u64(&bytes);
    uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    bytes_take_array(&bytes, __builtin_popcountll(attr->read_format & times), sizeof(uint64_t));
    while (count-- && !bytes.failed) {
        uint64_t value = bytes_u64(&bytes);
        struct perf_stream *stream = perf_header_stream(replay->header, bytes_u64(&bytes));
        bytes_take_array(&bytes, !!(attr->read_format & PERF_FORMAT_LOST), sizeof(uint64_t));
        if (stream && value > stream->last_value)
            play_sample(replay, record, stream->event, value - stream->last_value);
        if (stream)
            stream->last_value = value;
    }
}

static void play(struct perf_replay *replay, const struct waiting *waiting)
{
    const struct perf_event *event = waiting->event;
    const struct perf_event_attr *attr = &event->attr;
    struct capture_record record;
    perf_record_decode(attr, replay->architecture, waiting->data, waiting->size, &record);
    if (record.kind == RECORD_MAPPING) {
        struct mmap_record *file = &record.mapping.file;
        const struct build_id *id = g_hash_table_lookup(replay->header->build_ids, file->path);
        if (id && !file->build_id.size)
            file->build_id = *id;
        file->latest_unix_ns = replay->import->modified_unix_ns;
    }
    uint64_t group_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    if (record.kind != RECORD_SAMPLE)
        pipeline_feed(replay->pipeline, &record);
    else if (attr->sample_type & PERF_SAMPLE_READ &&
             (attr->read_format & group_format) == group_format)
        play_group(replay, &record, waiting);
    else if (attr->sample_type & PERF_SAMPLE_PERIOD)
        play_sample(replay, &record, event, record.sample.period);
    else
        play_sample(replay, &record, event, MAX(perf_event_period(event), 1));
}

static int by_time(const void *a, const void *b)
{
    const struct waiting *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

static void play_until(struct perf_replay *replay, uint64_t time_ns, size_t most)
{
    g_array_sort(replay->queue, by_time); // which is stable
    size_t count = 0;
    for (; count < most; count++) {
        const struct waiting *waiting = &g_array_index(replay->queue, struct waiting, count);
        if (waiting->time_ns > time_ns)
            break;
        if (!replay->pipeline)
            start(replay);
        play(replay, waiting);
        replay->waiting_bytes -= waiting->size + BYTES_PER_WAITING_RECORD;
    }
    if (count)
        g_array_remove_range(replay->queue, 0, count);
}

void perf_replay_end_round(struct perf_replay *replay)
{
    // With --overwrite there is one round, and what was mapped from the start is told after it.
    if (replay->latest_of_last_round_ns)
        play_until(replay, replay->latest_of_last_round_ns, replay->queue->len);
    replay->latest_of_last_round_ns = replay->latest_ns;
}

// The kernel moves at each boot. perf notes where one of its symbols was, after the prefix.
static bool is_running_kernel(const struct perf_header *header, const struct mmap_record *kernel)
{
    if (!kernel->file_offset || !g_str_equal(header->platform.kernel, platform_get()->kernel))
        return false;
    g_autofree char *ending = g_strdup_printf(" %s\n", kernel->path + strlen(KERNEL_PREFIX));
    g_autoptr(FILE) symbols = fopen("/proc/kallsyms", "re");
    for (char line[1024]; symbols && fgets(line, sizeof line, symbols);)
        if (g_str_has_suffix(line, ending))
            return g_ascii_strtoull(line, NULL, 16) == kernel->file_offset;
    return false;
}

// All events put their id in the same place, so the first one's layout finds it.
static const struct perf_event *event_of(const struct perf_header *header, const uint64_t *words,
                                         size_t size)
{
    const struct perf_event *first = header->events->pdata[0];
    if (header->events->len == 1)
        return first;
    bool is_sample = ((const struct perf_event_header *)words)->type == PERF_RECORD_SAMPLE;
    struct capture_record record;
    if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER && size >= 2 * sizeof *words)
        record.perf_id = words[is_sample ? 1 : size / sizeof *words - 1];
    else
        perf_record_decode(&first->attr, ARCHITECTURE_NATIVE, words, size, &record);
    const struct perf_stream *stream = perf_header_stream(header, record.perf_id);
    // What perf makes up about processes that were running already has no id.
    return stream ? stream->event : is_sample && record.perf_id ? NULL : first;
}

void perf_replay_add(struct perf_replay *replay, const void *data, size_t size)
{
    g_autofree void *aligned = g_memdup2(data, size);
    const struct perf_event *event =
        replay->header->events->len ? event_of(replay->header, aligned, size) : NULL;
    struct capture_record record;
    if (!event || !perf_record_decode(&event->attr, ARCHITECTURE_NATIVE, aligned, size, &record)) {
        replay->malformed++;
        return;
    }
    if (record.kind == RECORD_LOST) {
        bool in_ring = ((struct perf_event_header *)aligned)->type == PERF_RECORD_LOST;
        *(in_ring ? &replay->lost_in_rings : &replay->lost_of_events) += record.lost;
        return;
    }
    if (record.kind == RECORD_MAPPING && !replay->pipeline &&
        g_str_has_prefix(record.mapping.file.path, KERNEL_PREFIX))
        replay->same_kernel = is_running_kernel(replay->header, &record.mapping.file);

    struct waiting waiting = {record.time_ns, event, g_steal_pointer(&aligned), size};
    g_array_append_val(replay->queue, waiting);
    replay->latest_ns = MAX(replay->latest_ns, record.time_ns);
    replay->waiting_bytes += size + BYTES_PER_WAITING_RECORD;
    if (replay->waiting_bytes > MOST_WAITING_BYTES)
        play_until(replay, UINT64_MAX, replay->queue->len / 2);
}

void perf_replay_finish(struct perf_replay *replay)
{
    struct import *import = replay->import;
    play_until(replay, UINT64_MAX, replay->queue->len);
    if (!replay->pipeline)
        return;
    g_clear_pointer(&replay->managed, managed_finish);
    pipeline_flush(replay->pipeline, THREADS_WITH_IDS, replay->last_sample_ns);
    naming_finish(pipeline_naming(replay->pipeline), NAMING_TIMEOUT_NS);
    write_header(replay);
    import->status.elapsed_ns = replay->last_sample_ns - replay->first_sample_ns;
    // Since 6.0, perf tells each event's losses again at the end.
    import->status.lost_samples = MAX(replay->lost_in_rings, replay->lost_of_events);
    if (replay->idle_ns)
        import_warn(import, CODE_TARGET_IDLE,
                    "choose processes with --pid, or use 'hotline record --system', which leaves "
                    "idle CPUs out",
                    g_strdup_printf("%.3f s of the CPU time is that of pid 0, which stands for "
                                    "idle CPUs, and for tasks outside a container that perf ran in",
                                    seconds_from_ns(replay->idle_ns)));
    if (replay->malformed)
        import_warn(import, CODE_RESULT_DAMAGED, "copy the perf.data again, and import that",
                    g_strdup_printf("%" G_GUINT64_FORMAT " malformed records were left out",
                                    replay->malformed));
}
