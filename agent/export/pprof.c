// A gzipped pprof profile, fully named, with a sample for each thread and stack.
//
// Packed messages that follow each other are one message, so each element is sent as soon as it is
// known, in a Profile of its own.
#include <zlib.h>

#include "base/pairs.h"
#include "export/writers.h"
#include "pprof.pb-c.h"

#define BUFFER_SIZE 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct encoder {
    struct selection *selection;
    const struct profile *profile;
    FILE *out;
    z_stream gzip;
    GByteArray *pending;
    GHashTable *string_indexes; // borrows the profile's texts
    struct pairs functions;     // by function and file: pprof has no file for a line
    bool *sent_locations;
    uint64_t *module_ends; // past the highest address in use; 0 for an unused module
};

static void deflate_pending(struct encoder *encoder, int flush)
{
    uint8_t packed[BUFFER_SIZE];
    encoder->gzip.next_in = encoder->pending->data;
    encoder->gzip.avail_in = encoder->pending->len;
    do {
        encoder->gzip.next_out = packed;
        encoder->gzip.avail_out = sizeof packed;
        deflate(&encoder->gzip, flush);
        fwrite(packed, 1, sizeof packed - encoder->gzip.avail_out, encoder->out);
    } while (!encoder->gzip.avail_out);
    g_byte_array_set_size(encoder->pending, 0);
}

static void send_part(struct encoder *encoder, const Pprof__Profile *part)
{
    size_t start = encoder->pending->len;
    g_byte_array_set_size(encoder->pending, start + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, encoder->pending->data + start);
    if (encoder->pending->len > BUFFER_SIZE)
        deflate_pending(encoder, Z_NO_FLUSH);
}

#define SEND_ONE(encoder, field, element)            \
    do {                                             \
        Pprof__Profile part_ = PPROF__PROFILE__INIT; \
        typeof(*part_.field) element_ = (element);   \
        part_.n_##field = 1;                         \
        part_.field = &element_;                     \
        send_part(encoder, &part_);                  \
    } while (0)

static int64_t string_index(struct encoder *encoder, const char *text)
{
    void *index = NULL;
    if (!g_hash_table_lookup_extended(encoder->string_indexes, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(encoder->string_indexes));
        g_hash_table_insert(encoder->string_indexes, (char *)text, index);
        SEND_ONE(encoder, strings, (char *)text);
    }
    return GPOINTER_TO_UINT(index);
}

static uint64_t function_id(struct encoder *encoder, const struct frame *frame)
{
    const struct profile_function *known = &encoder->profile->functions.at[frame->function];
    uint32_t file = frame->file ? frame->file : known->file;
    uint32_t next_id = pairs_next_id(&encoder->functions);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = pairs_intern(&encoder->functions, frame->function, file);
    if (function.id == next_id) {
        function.name = string_index(encoder, known->name);
        function.system_name = string_index(encoder, known->full_name);
        function.filename = string_index(encoder, encoder->profile->files.at[file]);
        function.start_line = file == known->file ? known->line : 0;
        SEND_ONE(encoder, functions, &function);
    }
    return function.id;
}

// `frames` are those of one location, the outermost first.
static uint64_t location_id(struct encoder *encoder, const struct frame *frames, size_t count)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = (uint64_t)frames->location + 1;
    if (encoder->sent_locations[frames->location])
        return location.id;
    encoder->sent_locations[frames->location] = true;

    g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);
    for (size_t i = 0; i < count; i++) {
        pprof__line__init(&lines[i]);
        lines[i].function_id = function_id(encoder, &frames[i]);
        lines[i].line = frames[i].line;
        pointers[count - 1 - i] = &lines[i];
    }
    const struct profile_location *known = &encoder->profile->locations.at[frames->location];
    uint64_t *end = &encoder->module_ends[known->module];
    *end = MAX(*end, MIN(known->address, UINT64_MAX - 1) + 1);
    location.mapping_id = known->module;
    location.address = known->address;
    location.n_lines = count;
    location.lines = pointers;
    SEND_ONE(encoder, locations, &location);
    return location.id;
}

static Pprof__Label text_label(struct encoder *encoder, const char *key, const char *text)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = string_index(encoder, key);
    label.text = string_index(encoder, text);
    return label;
}

static Pprof__Label number_label(struct encoder *encoder, const char *key, uint32_t number)
{
    Pprof__Label label = text_label(encoder, key, "");
    label.number = number;
    return label;
}

static void send_sample(struct encoder *encoder, const struct export_row *row, GArray *stack)
{
    selection_frames(encoder->selection, row->stack, stack);
    const struct frame *frames = (const struct frame *)stack->data;
    g_autofree uint64_t *location_ids = g_new(uint64_t, stack->len);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    for (size_t end = stack->len, start; end > 0; end = start) {
        start = export_location_start(frames, end);
        location_ids[sample.n_location_ids++] = location_id(encoder, frames + start, end - start);
    }
    const struct profile_thread *thread = &encoder->profile->threads.at[row->thread];
    Pprof__Label labels[] = {
        text_label(encoder, "process", thread->process_name),
        text_label(encoder, "thread", thread->name),
        number_label(encoder, "pid", thread->pid),
        number_label(encoder, "tid", thread->tid),
    };
    sample.location_ids = location_ids;
    sample.values = (int64_t[]){(int64_t)row->samples, (int64_t)row->value};
    sample.n_values = 2;
    sample.labels = (Pprof__Label *[]){&labels[0], &labels[1], &labels[2], &labels[3]};
    sample.n_labels = encoder->profile->recording->lacks_threads ? 0 : G_N_ELEMENTS(labels);
    SEND_ONE(encoder, samples, &sample);
}

// Addresses are each file's own, so every mapping starts at 0.
static void send_mappings(struct encoder *encoder, bool of_user_code)
{
    for (uint32_t id = 1; id < encoder->profile->modules.count; id++) {
        const struct profile_module *module = &encoder->profile->modules.at[id];
        if (!encoder->module_ends[id] || (module->code_kind == KIND_USER) != of_user_code)
            continue;
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = id;
        mapping.memory_limit = encoder->module_ends[id];
        mapping.filename = string_index(encoder, *module->path ? module->path : module->name);
        mapping.build_id = string_index(encoder, module->build_id);
        // All that can be known is here, so no reader should go looking for the binaries.
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        SEND_ONE(encoder, mappings, &mapping);
    }
}

static Pprof__ValueType value_type(struct encoder *encoder, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type = string_index(encoder, type);
    value.unit = string_index(encoder, unit);
    return value;
}

static void send_header(struct encoder *encoder)
{
    struct selection *selection = encoder->selection;
    const struct profile *profile = encoder->profile;
    string_index(encoder, "");
    Pprof__ValueType count =
        value_type(encoder, selection->metric == METRIC_WAIT ? "waits" : "samples", "count");
    Pprof__ValueType value =
        value_type(encoder, export_measure(selection), selection->timed ? "nanoseconds" : "count");
    const struct sum *total = selection_total(selection);
    uint64_t end_ns = MIN(selection->to_ns, profile->elapsed_ns);

    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.sample_types = (Pprof__ValueType *[]){&count, &value};
    header.n_sample_types = 2;
    header.period_type = &value;
    header.period = total->samples ? total->value / total->samples : 1;
    if (profile->recording->started_unix_ns)
        header.time_nanos = profile->recording->started_unix_ns + selection->from_ns;
    header.duration_nanos = end_ns - MIN(selection->from_ns, end_ns);
    send_part(encoder, &header);
}

void pprof_write(struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    g_autoptr(GByteArray) pending = g_byte_array_new();
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *sent_locations = g_new0(bool, profile->locations.count);
    g_autofree uint64_t *module_ends = g_new0(uint64_t, profile->modules.count);
    struct encoder encoder = {selection,
                              profile,
                              out,
                              .pending = pending,
                              .string_indexes = strings,
                              .sent_locations = sent_locations,
                              .module_ends = module_ends};
    pairs_init(&encoder.functions, 1);
    if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("cannot start to compress");

    send_header(&encoder);
    g_autoptr(GArray) rows = export_sums(selection);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (unsigned i = 0; i < rows->len; i++)
        send_sample(&encoder, &g_array_index(rows, struct export_row, i), frames);
    send_mappings(&encoder, true);
    send_mappings(&encoder, false);

    deflate_pending(&encoder, Z_FINISH);
    deflateEnd(&encoder.gzip);
    pairs_deinit(&encoder.functions);
}
