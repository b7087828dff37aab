// A pprof profile. Each type of value becomes an event, but for a count of samples that stands
// beside another. Only CPU time is taken as time: the rest, such as bytes or delays, is counted.
#include "base/clock.h"
#include "import/pprof_frames.h"

#define LARGEST_FILE (256U << 20)
#define MOST_UNPACKED_BYTES (UINT64_C(1) << 30)
#define ALLOCATION_OVERHEAD 16
#define MOST_TYPES 32

struct measure {
    size_t column;
    uint64_t factor;     // from the file's unit to the event's
    uint64_t per_sample; // a sample's worth in the event's unit; 0 where unknown
    uint64_t sum;
};

struct pprof {
    struct import *import;
    const Pprof__Profile *profile;
    struct pprof_frames *frames;
    Result__Event events[MOST_TYPES];
    struct measure measures[MOST_TYPES];
    size_t event_count;
    ssize_t samples_column; // negative for none
    GStringChunk *texts;
    GHashTable *thread_ids;
};

// Its first field is a number or a short message, and either way there are bytes that text lacks.
bool pprof_recognise(const uint8_t *head, size_t size)
{
    if (*head >= 0xfe) // the byte order mark of UTF-16
        return false;
    for (size_t i = 0; i < size; i++)
        if (head[i] < '\t' || (head[i] > '\r' && head[i] < '\033'))
            return true;
    return false;
}

static const char *valid_string(struct pprof *pprof, int64_t index)
{
    const char *text = pprof_string(pprof->profile, index);
    g_autofree char *valid = g_utf8_make_valid(text, strnlen(text, 256));
    return g_string_chunk_insert_const(pprof->texts, valid);
}

// The nanoseconds in one unit of CPU time; 0 for anything else.
static uint64_t cpu_unit_ns(const Pprof__Profile *profile, const Pprof__ValueType *type)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    const char *name = type ? pprof_string(profile, type->type) : "";
    if (g_ascii_strncasecmp(name, "cpu", 3) != 0 && !g_str_has_prefix(name, "task-clock"))
        return 0;
    for (uint64_t i = 0, ns = 1; i < G_N_ELEMENTS(units); i++, ns *= 1000)
        if (g_ascii_strcasecmp(pprof_string(profile, type->unit), units[i]) == 0)
            return ns;
    return 0;
}

static void add_event(struct pprof *pprof, size_t column)
{
    const Pprof__Profile *profile = pprof->profile;
    const Pprof__ValueType *type = profile->sample_types[column];
    uint64_t period_ns =
        cpu_unit_ns(profile, profile->period_type) * CLAMP(profile->period, 0, INT32_MAX);
    bool is_samples = (ssize_t)column == pprof->samples_column;
    uint64_t unit_ns = is_samples ? period_ns : cpu_unit_ns(profile, type);

    Result__Event *event = &pprof->events[pprof->event_count];
    result__event__init(event);
    event->id = pprof->event_count + 1;
    event->name = (char *)valid_string(pprof, is_samples && unit_ns ? profile->period_type->type
                                                                    : type->type);
    event->sampled = true;
    event->measures_time = unit_ns > 0;
    event->period = unit_ns ? period_ns : 0;
    pprof->measures[pprof->event_count++] =
        (struct measure){column, MAX(unit_ns, 1), event->period};
    result_writer_scale(pprof->import->writer, event->id, event->measures_time, 1);
}

static void choose_events(struct pprof *pprof)
{
    const Pprof__Profile *profile = pprof->profile;
    const char *wanted = pprof_string(profile, profile->default_sample_type);
    size_t count = profile->n_sample_types, first = count - 1;
    pprof->samples_column = -1;
    for (size_t i = 0; i < count; i++) {
        const char *name = pprof_string(profile, profile->sample_types[i]->type);
        if (g_str_equal(name, "samples"))
            pprof->samples_column = i;
        else if (*wanted && g_str_equal(name, wanted))
            first = i;
    }
    for (size_t i = 0; i < count; i++) {
        size_t column = (first + i) % count;
        if (count == 1 || (ssize_t)column != pprof->samples_column)
            add_event(pprof, column);
    }
}

static uint32_t thread_of(struct pprof *pprof, const Pprof__Sample *sample)
{
    const Pprof__Profile *profile = pprof->profile;
    const char *name = "", *process_name = "";
    uint32_t pid = 0, tid = 0;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        const char *key = pprof_string(profile, label->key);
        if (g_str_equal(key, "pid"))
            pid = label->number;
        else if (g_str_equal(key, "tid"))
            tid = label->number;
        else if (g_str_equal(key, "thread"))
            name = valid_string(pprof, label->text);
        else if (g_str_equal(key, "process"))
            process_name = valid_string(pprof, label->text);
    }
    g_autofree char *key = g_strdup_printf("%u %u %s\n%s", pid, tid, name, process_name);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(pprof->thread_ids, key));
    if (id)
        return id;
    id = g_hash_table_size(pprof->thread_ids) + 1;
    g_hash_table_insert(pprof->thread_ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    pprof->import->recording.lacks_threads &= !pid && !tid && !*name;

    const char *program =
        profile->n_mappings ? valid_string(pprof, profile->mappings[0]->filename) : "";
    g_autofree char *program_name = g_path_get_basename(*program ? program : "[imported]");
    process_name = *process_name ? process_name : program_name;
    import_write_thread(pprof->import, id, pid, tid, *name ? name : process_name, process_name);
    return id;
}

static struct error *take_value(struct pprof *pprof, const Pprof__Sample *sample, size_t event,
                                struct result_sample *row)
{
    struct import *import = pprof->import;
    struct measure *measure = &pprof->measures[event];
    int64_t value = sample->values[measure->column];
    int64_t count = pprof->samples_column < 0 ? 0 : sample->values[pprof->samples_column];
    if (value < 0 || count < 0)
        return error_new(CODE_BAD_INPUT, "import both profiles, and compare with 'hotline diff'",
                         "%s has negative values, as the difference of two profiles does",
                         import->name);
    if (!value)
        return NULL;
    row->event_id = pprof->events[event].id;
    row->period = value * measure->factor;
    row->count =
        MAX(count || !measure->per_sample ? (uint64_t)count : row->period / measure->per_sample, 1);
    if ((uint64_t)value > (IMPORT_LARGEST_SUM - measure->sum) / measure->factor ||
        row->count > IMPORT_LARGEST_SUM - import->status.samples)
        return error_new(CODE_TOO_LARGE, "scale it down with pprof's -divide_by",
                         "the values in %s add up to more than 2^53", import->name);
    measure->sum += row->period;
    import->status.samples += row->count;
    result_writer_sample(import->writer, row);
    return NULL;
}

static struct error *take_samples(struct pprof *pprof)
{
    const Pprof__Profile *profile = pprof->profile;
    for (size_t i = 0; i < profile->n_samples; i++) {
        const Pprof__Sample *sample = profile->samples[i];
        if (sample->n_values != profile->n_sample_types)
            return error_new(CODE_BAD_INPUT, "make the profile again",
                             "sample %zu of %s has %zu values instead of %zu", i + 1,
                             pprof->import->name, sample->n_values, profile->n_sample_types);
        struct result_sample row = {.thread_id = thread_of(pprof, sample)};
        TRY(pprof_frames_stack(pprof->frames, sample, &row.stack_id));
        for (size_t event = 0; event < pprof->event_count; event++)
            TRY(take_value(pprof, sample, event, &row));
    }
    size_t unnamed = pprof_frames_unnamed(pprof->frames);
    if (unnamed)
        import_warn(pprof->import, CODE_NO_SYMBOLS,
                    "name them first: go tool pprof -proto BINARY PROFILE > named.pb.gz",
                    g_strdup_printf("%zu of the imported profile's %zu locations have no function",
                                    unnamed, profile->n_locations));
    return NULL;
}

static struct error *take_profile(struct import *import, const Pprof__Profile *profile)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GHashTable) thread_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct pprof pprof = {import, profile, pprof_frames_create(import, profile), .texts = texts,
                          .thread_ids = thread_ids};
    import->recording.started_unix_ns = MAX(profile->time_nanos, 0);
    import->recording.lacks_time = import->recording.lacks_threads = true;
    import->recording.lacks_cpus = true;
    import->status.elapsed_ns = MAX(profile->duration_nanos, 0);
    choose_events(&pprof);
    import_write_header(import, pprof.events, pprof.event_count);
    struct error *error = take_samples(&pprof);
    if (!import->recording.lacks_threads)
        import_write_header(import, pprof.events, pprof.event_count);
    pprof_frames_destroy(pprof.frames);
    return error;
}

// Two bytes of a hostile file can ask for a hundred in memory.
static void *allocate_within_budget(void *spent, size_t size)
{
    *(uint64_t *)spent += size + ALLOCATION_OVERHEAD;
    return *(uint64_t *)spent > MOST_UNPACKED_BYTES ? NULL : malloc(size);
}

static void release(G_GNUC_UNUSED void *spent, void *memory)
{
    free(memory);
}

struct error *pprof_import(struct import *import)
{
    g_autoptr(GByteArray) bytes = NULL;
    TRY(import_read_all(import, LARGEST_FILE, &bytes));
    uint64_t spent = 0;
    ProtobufCAllocator allocator = {allocate_within_budget, release, &spent};
    Pprof__Profile *profile = pprof__profile__unpack(&allocator, bytes->len, bytes->data);
    struct error *error = NULL;
    if (spent > MOST_UNPACKED_BYTES)
        error = error_new(CODE_TOO_LARGE, "filter or split it first",
                          "%s would take more than 1 GiB of memory", import->name);
    else if (!profile || !profile->n_sample_types || profile->n_sample_types > MOST_TYPES)
        error = error_new(CODE_BAD_INPUT, "import a whole perf.data, pprof or folded file",
                          "%s is cut short, or in no format that can be imported", import->name);
    else
        error = take_profile(import, profile);
    if (profile)
        pprof__profile__free_unpacked(profile, &allocator);
    return error;
}
