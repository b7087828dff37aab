#include "import/perf_header.h"

#include "base/clock.h"
#include "events/generic.h"

#define MOST_EVENTS 256
#define MOST_COMMAND_WORDS 256
#define LONGEST_TEXT 4096
#define BUILD_ID_FIELD_BYTES 20
#define MISC_BUILD_ID_SIZE (1U << 15)
#define EVENT_UPDATE_NAME 2

// The numbers are those of perf's perf.data-file-format.txt.
enum { RECORD_ATTR = 64, RECORD_BUILD_ID = 67, RECORD_EVENT_UPDATE = 78, RECORD_FEATURE = 80 };
enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_CLOCK_DATA = 29,
};

void perf_header_init(struct perf_header *header)
{
    *header = (struct perf_header){
        .events = g_ptr_array_new_with_free_func(g_free),
        .streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .command = g_ptr_array_new(),
        .platform = RESULT__PLATFORM__INIT,
        .texts = g_string_chunk_new(LONGEST_TEXT),
    };
}

void perf_header_deinit(struct perf_header *header)
{
    g_ptr_array_unref(header->events);
    g_hash_table_unref(header->streams);
    g_hash_table_unref(header->build_ids);
    g_ptr_array_unref(header->command);
    g_string_chunk_free(header->texts);
}

bool perf_header_add_event(struct perf_header *header, struct bytes attr, struct bytes ids)
{
    if (attr.left < PERF_ATTR_SIZE_VER0 || header->events->len == MOST_EVENTS)
        return false;
    struct perf_event *event = g_new0(struct perf_event, 1);
    memcpy(&event->attr, attr.at, MIN(attr.left, sizeof event->attr));
    g_ptr_array_add(header->events, event);
    event->id = header->events->len;
    while (ids.left >= sizeof(uint64_t)) {
        struct perf_stream *stream = g_new(struct perf_stream, 1);
        *stream = (struct perf_stream){bytes_u64(&ids), event};
        g_hash_table_replace(header->streams, &stream->perf_id, stream);
    }
    return true;
}

struct perf_stream *perf_header_stream(const struct perf_header *header, uint64_t perf_id)
{
    return g_hash_table_lookup(header->streams, &perf_id);
}

static struct bytes take_part(struct bytes *bytes, uint64_t size)
{
    const uint8_t *start = bytes_take(bytes, size);
    return bytes_of(start ? start : (const uint8_t *)"", start ? size : 0);
}

static char *keep_text(struct perf_header *header, struct bytes text)
{
    const char *start = (const char *)text.at;
    g_autofree char *valid = g_utf8_make_valid(start, strnlen(start, MIN(text.left, LONGEST_TEXT)));
    return g_string_chunk_insert_const(header->texts, valid);
}

static char *take_text(struct perf_header *header, struct bytes *bytes)
{
    return keep_text(header, take_part(bytes, bytes_u32(bytes)));
}

static void read_build_ids(struct perf_header *header, struct bytes *bytes)
{
    while (bytes->left && !bytes->failed) {
        bytes_u32(bytes); // the type
        uint16_t misc = bytes_u16(bytes);
        struct bytes entry = take_part(bytes, bytes_u16(bytes) - sizeof(struct perf_event_header));
        bytes_u32(&entry); // the machine's pid
        const uint8_t *field = bytes_take(&entry, BUILD_ID_FIELD_BYTES);
        uint8_t stated_size = (uint8_t)bytes_u32(&entry);
        const char *path = bytes_string(&entry);
        if (entry.failed)
            continue;
        struct build_id *id = g_new0(struct build_id, 1);
        id->size = misc & MISC_BUILD_ID_SIZE ? MIN(stated_size, BUILD_ID_FIELD_BYTES)
                                             : BUILD_ID_FIELD_BYTES;
        memcpy(id->bytes, field, id->size);
        // Before perf stated the size, it padded a short id with zeros.
        while (!(misc & MISC_BUILD_ID_SIZE) && id->size &&
               memcmp(id->bytes + id->size - 4, "\0\0\0", 4) == 0)
            id->size -= 4;
        g_hash_table_insert(header->build_ids, g_strdup(path), id);
    }
}

static void read_event_names(struct perf_header *header, struct bytes *bytes)
{
    uint32_t count = bytes_u32(bytes), attr_size = bytes_u32(bytes);
    for (uint32_t i = 0; i < MIN(count, header->events->len) && !bytes->failed; i++) {
        bytes_take(bytes, attr_size);
        uint32_t id_count = bytes_u32(bytes);
        const char *name = take_text(header, bytes);
        bytes_take_array(bytes, id_count, sizeof(uint64_t));
        if (*name)
            ((struct perf_event *)header->events->pdata[i])->name = name;
    }
}

static void read_command(struct perf_header *header, struct bytes *bytes)
{
    uint32_t count = bytes_u32(bytes);
    while (count-- && !bytes->failed && header->command->len < MOST_COMMAND_WORDS)
        g_ptr_array_add(header->command, take_text(header, bytes));
}

bool perf_header_wants_feature(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENT_DESC) ||
           feature == FEATURE_CLOCK_DATA;
}

void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct bytes content)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        read_build_ids(header, &content);
        break;
    case FEATURE_HOSTNAME:
        header->platform.host = take_text(header, &content);
        break;
    case FEATURE_OSRELEASE:
        header->platform.kernel = take_text(header, &content);
        break;
    case FEATURE_ARCH:
        header->platform.architecture = take_text(header, &content);
        break;
    case FEATURE_NRCPUS:
        bytes_u32(&content); // those that are offline too
        header->platform.logical_cpus = bytes_u32(&content);
        break;
    case FEATURE_CPUDESC:
        header->platform.cpu = take_text(header, &content);
        break;
    case FEATURE_CMDLINE:
        read_command(header, &content);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(header, &content);
        break;
    case FEATURE_CLOCK_DATA: {
        bytes_u64(&content); // the version and the clock's id
        uint64_t unix_ns = bytes_u64(&content), clock_ns = bytes_u64(&content);
        header->unix_less_clock_ns = content.failed ? 0 : (int64_t)(unix_ns - clock_ns);
        break;
    }
    default:
        break;
    }
}

bool perf_header_add_record(struct perf_header *header, struct bytes record)
{
    struct bytes body = record;
    uint32_t type = (uint32_t)bytes_u64(&body);
    if (type == RECORD_ATTR) {
        struct bytes start = body;
        bytes_u32(&start);
        uint32_t size = bytes_u32(&start);
        struct bytes attr = take_part(&body, size ? size : PERF_ATTR_SIZE_VER0);
        return perf_header_add_event(header, attr, body);
    }
    if (type == RECORD_BUILD_ID) {
        read_build_ids(header, &record);
    } else if (type == RECORD_FEATURE) {
        uint64_t feature = bytes_u64(&body);
        perf_header_add_feature(header, feature, body);
    } else if (type == RECORD_EVENT_UPDATE && bytes_u64(&body) == EVENT_UPDATE_NAME) {
        struct perf_stream *stream = perf_header_stream(header, bytes_u64(&body));
        if (stream && body.left && *body.at)
            stream->event->name = keep_text(header, body);
    }
    return true;
}

bool perf_event_is_clock(const struct perf_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

// Without modifiers such as `:u`, where that leaves a name that `--event` knows.
static char *plain_name(const struct perf_event *event)
{
    for (const struct generic_event *known = generic_events(); known->name; known++)
        if (known->type == event->attr.type && known->config == event->attr.config)
            return g_strdup(known->name);
    if (event->name)
        return g_strdup(event->name);
    return g_strdup_printf("type %u config %#llx", event->attr.type, event->attr.config);
}

GArray *perf_header_describe_events(struct perf_header *header)
{
    GArray *described = g_array_new(FALSE, FALSE, sizeof(Result__Event));
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < header->events->len; i++) {
        const struct perf_event *event = header->events->pdata[i];
        const struct perf_event_attr *attr = &event->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue;
        g_autofree char *plain = plain_name(event);
        g_autofree char *numbered = g_strdup_printf("%s#%u", plain, event->id);
        const char *name = plain;
        if (g_hash_table_contains(taken, name))
            name =
                event->name && !g_hash_table_contains(taken, event->name) ? event->name : numbered;

        Result__Event message = RESULT__EVENT__INIT;
        message.id = event->id;
        message.name = g_string_chunk_insert_const(header->texts, name);
        message.period = perf_event_period(event);
        message.sampled = true;
        message.measures_time = perf_event_is_clock(event);
        message.hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
        g_hash_table_add(taken, message.name);
        g_array_append_val(described, message);
    }
    return described;
}

uint64_t perf_event_period(const struct perf_event *event)
{
    if (!event->attr.freq)
        return event->attr.sample_period;
    return perf_event_is_clock(event) ? NS_PER_S / MAX(event->attr.sample_freq, 1) : 0;
}
