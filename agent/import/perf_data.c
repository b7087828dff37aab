// The container of a perf.data, in its file and pipe forms: sections, records and compression.
#include <zstd.h>

#include "import/perf_replay.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define PIPE_HEADER_BYTES 16
#define LARGEST_SECTION (64U << 20)
#define FEATURE_DIRECTORY 24
#define RECORD_BUFFER_BYTES (UINT16_MAX + 1)
#define UNPACKED_BUFFER_BYTES (4 * RECORD_BUFFER_BYTES)

// Records from 64 on are perf's own.
enum {
    RECORD_FIRST_OWN = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size;
    // The pipe form ends here.
    uint64_t attr_size;
    struct section attrs, data, event_types;
    uint64_t features[4];
};

struct perf_data {
    struct import *import;
    struct perf_header header;
    struct perf_replay *replay;
    // Compressed records are pieces of one stream, and a record inside may span two of them.
    ZSTD_DStream *decompressor;
    ZSTD_outBuffer unpacked;
};

bool perf_data_recognise(const uint8_t *head, size_t size)
{
    return size >= 8 && (memcmp(head, MAGIC, 8) == 0 || memcmp(head, SWAPPED_MAGIC, 8) == 0);
}

// The functions that read records give false where no further one can be found.
static bool take_record(struct perf_data *file, uint32_t type, struct bytes record)
{
    if (type < RECORD_FIRST_OWN)
        perf_replay_add(file->replay, record.at, record.left);
    else if (type == RECORD_FINISHED_ROUND)
        perf_replay_end_round(file->replay);
    else
        return perf_header_add_record(&file->header, record);
    return true;
}

static bool take_unpacked(struct perf_data *file)
{
    struct bytes rest = bytes_of(file->unpacked.dst, file->unpacked.pos);
    for (struct perf_event_header header; rest.left >= sizeof header;) {
        memcpy(&header, rest.at, sizeof header);
        if (header.size > rest.left)
            break;
        if (header.size < sizeof header ||
            !take_record(file, header.type, bytes_of(bytes_take(&rest, header.size), header.size)))
            return false;
    }
    memmove(file->unpacked.dst, rest.at, rest.left);
    file->unpacked.pos = rest.left;
    return true;
}

static bool take_compressed(struct perf_data *file, const uint8_t *data, size_t size)
{
    ZSTD_inBuffer packed = {data, size};
    for (bool filled = data; filled || (data && packed.pos < packed.size);) {
        if (ZSTD_isError(ZSTD_decompressStream(file->decompressor, &file->unpacked, &packed)))
            return false;
        filled = file->unpacked.pos == file->unpacked.size;
        if (!take_unpacked(file))
            return false;
    }
    return data;
}

// Some records are followed by bytes that their size does not count.
static bool skip(struct perf_data *file, uint8_t *buffer, uint64_t size)
{
    for (size_t step; (step = MIN(size, RECORD_BUFFER_BYTES)); size -= step)
        if (import_read(file->import, buffer, step) < step)
            return false;
    return true;
}

static bool take_outer_record(struct perf_data *file, const struct perf_event_header *header,
                              uint8_t *buffer)
{
    struct bytes body = bytes_of(buffer + sizeof *header, header->size - sizeof *header);
    switch (header->type) {
    case RECORD_TRACING_DATA:
        return skip(file, buffer, bytes_u32(&body));
    case RECORD_AUXTRACE:
        return skip(file, buffer, bytes_u64(&body));
    case RECORD_COMPRESSED:
        return take_compressed(file, body.at, body.left);
    case RECORD_COMPRESSED2: {
        uint64_t size = bytes_u64(&body);
        return take_compressed(file, bytes_take(&body, size), size);
    }
    default:
        return take_record(file, header->type, bytes_of(buffer, header->size));
    }
}

// `end` is 0 for the end of the input.
static bool read_records(struct perf_data *file, uint64_t end)
{
    g_autofree uint8_t *buffer = g_malloc(RECORD_BUFFER_BYTES);
    while (!end || (uint64_t)gztell(file->import->input) < end) {
        struct perf_event_header header;
        size_t got = import_read(file->import, buffer, sizeof header);
        if (got < sizeof header)
            return !got && !end;
        memcpy(&header, buffer, sizeof header);
        size_t rest = header.size - sizeof header;
        if (header.size < sizeof header ||
            import_read(file->import, buffer + sizeof header, rest) < rest ||
            !take_outer_record(file, &header, buffer))
            return false;
    }
    return true;
}

static bool seek(struct perf_data *file, uint64_t offset)
{
    return offset <= INT64_MAX / 2 && gzseek(file->import->input, offset, SEEK_SET) >= 0;
}

// NULL if the file does not hold all of it.
static uint8_t *read_section(struct perf_data *file, struct section section)
{
    if (section.size > LARGEST_SECTION || !seek(file, section.offset))
        return NULL;
    g_autofree uint8_t *content = g_malloc(section.size + 1);
    bool whole = import_read(file->import, content, section.size) == section.size;
    return whole ? g_steal_pointer(&content) : NULL;
}

static bool read_events(struct perf_data *file, const struct file_header *layout)
{
    g_autofree uint8_t *table = read_section(file, layout->attrs);
    struct section ids;
    if (!table || layout->attr_size <= sizeof ids)
        return false;
    struct bytes entries = bytes_of(table, layout->attrs.size);
    size_t attr_size = layout->attr_size - sizeof ids;
    for (const uint8_t *entry; (entry = bytes_take(&entries, layout->attr_size));) {
        memcpy(&ids, entry + attr_size, sizeof ids);
        g_autofree uint8_t *list = read_section(file, ids);
        if (!list || !perf_header_add_event(&file->header, bytes_of(entry, attr_size),
                                            bytes_of(list, ids.size)))
            return false;
    }
    return file->header.events->len > 0;
}

// After the data comes a table with a section for each feature that is present.
static void read_features(struct perf_data *file, const struct file_header *layout)
{
    uint64_t present = layout->features[0];
    struct section table = {layout->data.offset + layout->data.size,
                            __builtin_popcountll(present) * sizeof(struct section)};
    g_autofree struct section *sections = (struct section *)read_section(file, table);
    for (struct section *section = sections; section && present; section++) {
        unsigned feature = __builtin_ctzll(present);
        present &= present - 1;
        g_autofree uint8_t *content =
            perf_header_wants_feature(feature) ? read_section(file, *section) : NULL;
        if (content)
            perf_header_add_feature(&file->header, feature, bytes_of(content, section->size));
    }
}

// Leaves the input at the first record.
static struct error *open_file_form(struct perf_data *file, struct file_header *layout)
{
    struct import *import = file->import;
    if (!import->modified_unix_ns)
        TRY(import_spool(import, layout, PIPE_HEADER_BYTES));
    // The oldest files end their header before the features.
    import_read(import, &layout->attr_size,
                CLAMP(layout->size, PIPE_HEADER_BYTES, sizeof *layout) - PIPE_HEADER_BYTES);
    if (layout->features[0] & (UINT64_C(1) << FEATURE_DIRECTORY))
        return error_new(CODE_BAD_INPUT, "record without --threads",
                         "%s is only one part of a perf.data folder", import->name);
    bool has_events = read_events(file, layout);
    if (has_events && layout->data.size)
        read_features(file, layout);
    if (!has_events || !seek(file, layout->data.offset))
        return error_new(CODE_BAD_INPUT, "copy the file again, or record again",
                         "the header of %s is cut short or damaged", import->name);
    if (!layout->data.size)
        import_warn(import, CODE_INTERRUPTED, "end perf with Ctrl-C or SIGTERM, not SIGKILL",
                    g_strdup("perf did not finish the file, so its last samples are missing"));
    return NULL;
}

static struct error *read_file(struct perf_data *file)
{
    struct import *import = file->import;
    struct file_header layout = {0};
    import_read(import, &layout, PIPE_HEADER_BYTES);
    if (memcmp(layout.magic, MAGIC, sizeof layout.magic) != 0)
        return error_new(CODE_BAD_INPUT,
                         "fold it with 'perf script report stackcollapse', and import that",
                         "%s comes from a big-endian machine", import->name);
    if (layout.size != PIPE_HEADER_BYTES)
        TRY(open_file_form(file, &layout));

    bool whole = read_records(file, layout.data.size ? layout.data.offset + layout.data.size : 0);
    int64_t position = gztell(import->input);
    perf_replay_finish(file->replay);
    if (whole)
        return NULL;
    if (!import->status.samples)
        return error_new(CODE_BAD_INPUT, "copy the file again, or record again",
                         "%s is cut short or damaged at byte %" G_GINT64_FORMAT
                         ", before its first sample",
                         import->name, position);
    import_warn(import, CODE_RESULT_DAMAGED, "copy the file again, or record again",
                g_strdup_printf("the perf.data is cut short or damaged at byte %" G_GINT64_FORMAT
                                ", and only what comes before was imported",
                                position));
    return NULL;
}

struct error *perf_data_import(struct import *import)
{
    g_autofree uint8_t *unpacked = g_malloc(UNPACKED_BUFFER_BYTES);
    struct perf_data file = {import, .decompressor = ZSTD_createDStream(),
                             .unpacked = {unpacked, UNPACKED_BUFFER_BYTES}};
    perf_header_init(&file.header);
    file.replay = perf_replay_create(import, &file.header);
    struct error *error = read_file(&file);
    perf_replay_destroy(file.replay);
    perf_header_deinit(&file.header);
    ZSTD_freeDStream(file.decompressor);
    return error;
}
