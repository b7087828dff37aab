#include "result/writer.h"

#include <math.h>

#include "base/clock.h"
#include "result/writer/output.h"
#include "result/writer/tree.h"

#define BYTES_PER_ROW 8
// Under a small data limit frames are small too, so that the one that does not fit is a small loss.
#define FRAMES_IN_A_LIMIT 4

struct event_samples {
    uint32_t event_id;
    double ns_per_count, period_factor;
    GArray *rows;
};

struct result_writer {
    struct output *output;
    // `next` gathers second copies, and then becomes `frame`.
    struct frame *frame, *next;
    size_t size_of_copies;
    size_t target_size;
    GHashTable *module_ids;
    uint32_t last_module_id;
    struct names *names;
    struct tree tree;
    GArray *events;
};

static void event_samples_clear(void *data)
{
    g_array_unref(((struct event_samples *)data)->rows);
}

struct result_writer *result_writer_create(int fd, uint64_t limit_bytes)
{
    struct result_writer *writer = g_new0(struct result_writer, 1);
    writer->output = output_create(fd, limit_bytes);
    writer->frame = frame_create();
    writer->next = frame_create();
    writer->target_size =
        limit_bytes ? MIN(limit_bytes / FRAMES_IN_A_LIMIT, FRAME_TARGET_SIZE) : FRAME_TARGET_SIZE;
    writer->module_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    writer->names = names_create();
    tree_init(&writer->tree, 1, STACK_ROOT_NO_USER + 1);
    writer->events = g_array_new(FALSE, FALSE, sizeof(struct event_samples));
    g_array_set_clear_func(writer->events, event_samples_clear);
    return writer;
}

void result_writer_destroy(struct result_writer *writer)
{
    if (!writer)
        return;
    output_destroy(writer->output);
    frame_destroy(writer->frame);
    frame_destroy(writer->next);
    g_hash_table_unref(writer->module_ids);
    names_destroy(writer->names);
    tree_deinit(&writer->tree);
    g_array_unref(writer->events);
    g_free(writer);
}

void result_writer_resume(struct result_writer *writer, uint64_t next_sequence)
{
    names_pack(writer->names, writer->frame, writer->next);
    frame_destroy(writer->frame);
    frame_destroy(writer->next);
    writer->frame = frame_create();
    writer->next = frame_create();
    output_set_sequence(writer->output, next_sequence);
}

static size_t pending_size(const struct result_writer *writer)
{
    return frame_size(writer->frame) - writer->size_of_copies + names_pending_size(writer->names) +
           BYTES_PER_ROW * tree_pending_rows(&writer->tree);
}

static void flush_if_full(struct result_writer *writer)
{
    if (G_UNLIKELY(pending_size(writer) > writer->target_size))
        result_writer_flush(writer);
}

uint32_t result_writer_module(struct result_writer *writer, Result__ModuleKind kind,
                              const char *name, const char *path, const uint8_t *build_id,
                              size_t build_id_size)
{
    g_autofree char *valid_name = names_valid_text(name);
    g_autofree char *valid_path = names_valid_text(path);
    g_autofree char *encoded_id = g_base64_encode(build_id, build_id_size);
    g_autofree char *key =
        g_strdup_printf("%d %s %s", kind, encoded_id, *valid_path ? valid_path : valid_name);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->module_ids, key));
    if (id)
        return id;

    Result__Module module = RESULT__MODULE__INIT;
    module.id = ++writer->last_module_id;
    module.kind = kind;
    module.name = valid_name;
    module.path = valid_path;
    module.build_id = (ProtobufCBinaryData){build_id_size, (uint8_t *)build_id};
    g_hash_table_insert(writer->module_ids, g_steal_pointer(&key), GUINT_TO_POINTER(module.id));
    frame_add(writer->frame, &module.base);
    frame_add(writer->next, &module.base);
    return module.id;
}

uint32_t result_writer_location(struct result_writer *writer, uint32_t module_id, uint64_t address)
{
    return pairs_intern(&writer->tree.locations, module_id, address);
}

uint32_t result_writer_stack(struct result_writer *writer, uint32_t parent_id, uint32_t location_id)
{
    uint32_t id = pairs_intern(&writer->tree.stacks, parent_id, location_id);
    if (id >= writer->tree.first_new_stack)
        flush_if_full(writer);
    return id;
}

uint32_t result_writer_file(struct result_writer *writer, const char *path)
{
    return names_file(writer->names, path);
}

uint32_t result_writer_function(struct result_writer *writer,
                                const struct result_function *function)
{
    return names_function(writer->names, function);
}

void result_writer_symbols(struct result_writer *writer, uint32_t location_id,
                           const struct result_line *chain, size_t depth)
{
    names_set_symbols(writer->names, location_id, chain, depth);
    flush_if_full(writer);
}

static struct event_samples *samples_of(struct result_writer *writer, uint32_t event_id)
{
    GArray *events = writer->events;
    for (unsigned i = 0; i < events->len; i++)
        if (g_array_index(events, struct event_samples, i).event_id == event_id)
            return &g_array_index(events, struct event_samples, i);
    struct event_samples fresh = {event_id, 0, 1,
                                  g_array_new(FALSE, FALSE, sizeof(struct result_sample))};
    g_array_append_val(events, fresh);
    return &g_array_index(events, struct event_samples, events->len - 1);
}

void result_writer_sample(struct result_writer *writer, const struct result_sample *sample)
{
    g_array_append_vals(samples_of(writer, sample->event_id)->rows, sample, 1);
    result_writer_use_stack(writer, sample->stack_id);
}

void result_writer_scale(struct result_writer *writer, uint32_t event_id, double ns_per_count,
                         double period_factor)
{
    struct event_samples *samples = samples_of(writer, event_id);
    samples->ns_per_count = ns_per_count;
    samples->period_factor = period_factor;
}

void result_writer_use_stack(struct result_writer *writer, uint32_t stack_id)
{
    g_array_append_val(writer->tree.used, stack_id);
    flush_if_full(writer);
}

void result_writer_add(struct result_writer *writer, const ProtobufCMessage *record,
                       enum result_copies copies)
{
    frame_add(writer->frame, record);
    if (copies == RESULT_TWICE)
        frame_add(writer->next, record);
    flush_if_full(writer);
}

static void add_diagnosis(struct frame *frame, const struct diagnosis *diagnosis,
                          const char *subject)
{
    g_autofree char *message = names_valid_text(diagnosis->message);
    g_autofree char *fix = names_valid_text(diagnosis->fix);
    g_autofree char *valid_subject = names_valid_text(subject);
    Result__Diagnosis record = RESULT__DIAGNOSIS__INIT;
    record.code = (char *)code_name(diagnosis->code);
    record.severity = (char *)severity_name(diagnosis->severity);
    record.message = message;
    record.fix = fix;
    record.subject = valid_subject;
    frame_add(frame, &record.base);
}

void result_writer_diagnosis(struct result_writer *writer, const struct diagnosis *diagnosis,
                             const char *subject)
{
    add_diagnosis(writer->frame, diagnosis, subject);
    add_diagnosis(writer->next, diagnosis, subject);
    flush_if_full(writer);
}

static void pack_samples(const struct event_samples *event, struct frame *frame)
{
    size_t count = event->rows->len;
    g_autofree int64_t *time_us_deltas = g_new(int64_t, count);
    g_autofree uint32_t *thread_ids = g_new(uint32_t, count);
    g_autofree uint32_t *cpus = g_new(uint32_t, count);
    g_autofree uint32_t *stack_ids = g_new(uint32_t, count);
    g_autofree uint64_t *periods = g_new(uint64_t, count);
    g_autofree uint64_t *counts = g_new(uint64_t, count);
    g_autofree uint32_t *latencies = g_new(uint32_t, count);
    g_autofree uint64_t *data_sources = g_new(uint64_t, count);
    bool has_counts = false, has_memory = false;
    uint64_t time_us = 0;
    for (size_t i = 0; i < count; i++) {
        const struct result_sample *row = &g_array_index(event->rows, struct result_sample, i);
        time_us_deltas[i] = frame_delta(&time_us, row->time_ns / NS_PER_US);
        thread_ids[i] = row->thread_id;
        cpus[i] = row->cpu;
        stack_ids[i] = row->stack_id;
        periods[i] = event->period_factor == 1
                         ? row->period
                         : (uint64_t)llround((double)row->period * event->period_factor);
        counts[i] = MAX(row->count, 1);
        latencies[i] = row->latency;
        data_sources[i] = row->data_source;
        has_counts |= row->count > 1;
        has_memory |= row->latency || row->data_source;
    }
    Result__Samples samples = RESULT__SAMPLES__INIT;
    samples.event_id = event->event_id;
    samples.ns_per_count = event->ns_per_count;
    SET_COLUMN(samples, time_us_deltas, count);
    SET_COLUMN(samples, thread_ids, count);
    SET_COLUMN(samples, cpus, count);
    SET_COLUMN(samples, stack_ids, count);
    SET_COLUMN(samples, periods, count);
    SET_COLUMN(samples, counts, has_counts ? count : 0);
    SET_COLUMN(samples, latencies, has_memory ? count : 0);
    SET_COLUMN(samples, data_sources, has_memory ? count : 0);
    frame_add(frame, &samples.base);
}

static void end_frame(struct result_writer *writer, bool last)
{
    output_send(writer->output, writer->frame, last);
    writer->frame = writer->next;
    writer->next = frame_create();
    writer->size_of_copies = frame_size(writer->frame);
}

void result_writer_flush(struct result_writer *writer)
{
    if (!pending_size(writer))
        return;
    tree_pack(&writer->tree, writer->names, writer->frame, writer->next);
    names_pack(writer->names, writer->frame, writer->next);
    for (unsigned i = 0; i < writer->events->len; i++) {
        struct event_samples *event = &g_array_index(writer->events, struct event_samples, i);
        if (event->rows->len)
            pack_samples(event, writer->frame);
        g_array_set_size(event->rows, 0);
    }
    end_frame(writer, false);
}

void result_writer_sync(struct result_writer *writer)
{
    result_writer_flush(writer);
    output_wait(writer->output);
}

uint64_t result_writer_bytes(const struct result_writer *writer)
{
    return output_bytes(writer->output);
}

const struct error *result_writer_failure(const struct result_writer *writer)
{
    return output_failure(writer->output);
}

void result_writer_finish(struct result_writer *writer, const Result__Status *status)
{
    result_writer_flush(writer);
    if (frame_size(writer->frame))
        end_frame(writer, false);
    output_wait(writer->output);

    const struct error *failure = result_writer_failure(writer);
    if (failure) {
        enum severity severity =
            failure->code == CODE_DATA_LIMIT ? SEVERITY_WARNING : SEVERITY_ERROR;
        add_diagnosis(writer->frame,
                      &(struct diagnosis){failure->code, severity, failure->message, failure->fix},
                      NULL);
    }
    if (status)
        frame_add(writer->frame, &status->base);
    if (frame_size(writer->frame))
        end_frame(writer, true);
    output_wait(writer->output);
}
