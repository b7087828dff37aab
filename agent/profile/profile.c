#include "profile/profile.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "profile/stack_order.h"
#include "profile/store.h"
#include "profile/utilisation.h"
#include "result/file.h"

// A real result takes some 10 times its size in memory.
#define MEMORY_ALLOWANCE (UINT64_C(512) << 20)
#define MEMORY_RATIO 200
// Ids count up, and a definition takes bytes. The rest allows for those lost with damaged frames.
#define ID_ALLOWANCE (1U << 18)
#define IDS_PER_FILE_BYTE 8

const char *const profile_state_names[] = {"recording", "paused", "finished", "interrupted"};

static const Result__Platform no_platform = RESULT__PLATFORM__INIT;
static const Result__Status no_status = RESULT__STATUS__INIT;

static void message_clear(void *pointer)
{
    ProtobufCMessage **message = pointer;
    protobuf_c_message_free_unpacked(*message, NULL);
    *message = NULL;
}

static Result__Recording *recording_complete(Result__Recording *recording)
{
    if (!recording)
        result__recording__init(recording = g_new(Result__Recording, 1));
    if (!recording->platform)
        recording->platform = g_memdup2(&no_platform, sizeof no_platform);
    return recording;
}

static void source_clear(struct source *source)
{
    fd_clear(&source->fd);
    result_reader_destroy(source->reader);
    for (int kind = 0; kind < ID_MAPPED_KINDS; kind++)
        TABLE_FREE(source->ids[kind]);
    message_clear(&source->status);
    message_clear(&source->recording);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    struct profile_store *store = profile->store;
    utilisation_destroy(profile->utilisation);
    source_clear(&store->source);
    message_clear(&store->first_recording);
    stack_order_destroy(store->order);
    pairs_deinit(&store->file_keys);
    pairs_deinit(&store->line_keys);
    g_string_chunk_free(store->texts);
    g_clear_pointer(&store->identities, g_hash_table_unref);
    g_hash_table_unref(store->records);
    g_hash_table_unref(store->record_keys);
    g_free(store);
    for (size_t i = 0; i < profile->events.count; i++)
        series_destroy(profile->events.at[i].samples);
    series_destroy(profile->waits);
    GArray *tables[] = {profile->modules.array,      profile->files.array,
                        profile->functions.array,    profile->lines.array,
                        profile->locations.array,    profile->stacks.array,
                        profile->threads.array,      profile->events.array,
                        profile->wait_objects.array, profile->tasks.array};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_array_unref);
    g_free(profile->id);
    g_free(profile->path);
    g_free(profile);
}

size_t profile_memory_bytes(const struct profile *profile)
{
    size_t bytes = profile->store->loose_bytes + TABLE_BYTES(profile->modules) +
                   TABLE_BYTES(profile->files) + TABLE_BYTES(profile->functions) +
                   TABLE_BYTES(profile->lines) + TABLE_BYTES(profile->locations) +
                   TABLE_BYTES(profile->stacks) + TABLE_BYTES(profile->threads) +
                   TABLE_BYTES(profile->wait_objects) + TABLE_BYTES(profile->tasks) +
                   profile->stacks.count * STACK_ORDER_BYTES + series_memory_bytes(profile->waits);
    for (size_t i = 0; i < profile->events.count; i++)
        bytes += series_memory_bytes(profile->events.at[i].samples);
    return bytes;
}

static uint64_t memory_limit(const struct profile *profile)
{
    const struct profile_store *store = profile->store;
    uint64_t file_bytes =
        store->earlier_reading.file_bytes + result_reader_reading(store->source.reader)->file_bytes;
    return MIN(store->memory_limit, MEMORY_ALLOWANCE + MEMORY_RATIO * file_bytes);
}

bool store_has_room(struct profile *profile, uint64_t bytes)
{
    struct profile_store *store = profile->store;
    store->too_large =
        store->too_large || profile_memory_bytes(profile) + bytes > memory_limit(profile);
    return !store->too_large;
}

static void load_recording(struct profile *profile, Result__Recording **recording)
{
    struct profile_store *store = profile->store;
    struct source *source = &store->source;
    message_clear(&source->recording);
    source->recording = recording_complete(g_steal_pointer(recording));
    if (source->ordinal == 0)
        profile->recording = source->recording;
    int64_t first_ns = profile->recording->started_unix_ns;
    if (first_ns > 0 && source->recording->started_unix_ns >= first_ns)
        source->time_shift_ns = source->recording->started_unix_ns - first_ns;
    definitions_load_events(profile, source->recording);
}

static void load_chunk(struct profile *profile, Result__Chunk *chunk)
{
    struct source *source = &profile->store->source;
    const struct result_reading *reading = result_reader_reading(source->reader);
    source->id_limit =
        ID_ALLOWANCE + reading->expanded_bytes / 2 + IDS_PER_FILE_BYTE * reading->file_bytes;
    if (chunk->n_recordings)
        load_recording(profile, &chunk->recordings[chunk->n_recordings - 1]);
    if (chunk->n_statuses) {
        message_clear(&source->status);
        source->status = g_steal_pointer(&chunk->statuses[chunk->n_statuses - 1]);
    }
    definitions_load(profile, chunk);
    rows_load(profile, chunk);
    records_load(profile, chunk);
    profile->generation++;
}

static void add_up_status(struct profile *profile)
{
    const struct profile_store *store = profile->store;
    const Result__Status *earlier = &store->earlier_status;
    Result__Status *status = &profile->status;
    *status = store->source.status ? *store->source.status : no_status;
    status->elapsed_ns = store_time(profile, status->elapsed_ns, 1);
    status->paused_ns += earlier->paused_ns;
    status->samples += earlier->samples;
    status->lost_samples += earlier->lost_samples;
    status->throttled_ns += earlier->throttled_ns;
    status->user_ns += earlier->user_ns;
    status->system_ns += earlier->system_ns;

    const struct result_reading *reading = result_reader_reading(store->source.reader);
    profile->file_bytes = store->earlier_reading.file_bytes + reading->file_bytes;
    profile->damaged_bytes = store->earlier_reading.damaged_bytes + reading->damaged_bytes;
    profile->damaged_frames = store->earlier_reading.damaged_frames + reading->damaged_frames;
    profile->cut_bytes = reading->cut_bytes;
}

enum profile_state profile_state_of(const Result__Status *status, bool being_recorded)
{
    if (status->state == RESULT__STATE__FINISHED)
        return PROFILE_FINISHED;
    if (!being_recorded)
        return PROFILE_INTERRUPTED;
    return status->state == RESULT__STATE__PAUSED ? PROFILE_PAUSED : PROFILE_RECORDING;
}

// The file does not grow during a pause, so only the wall clock knows how long that has lasted.
uint64_t profile_elapsed_of(const Result__Recording *recording, const Result__Status *status,
                            enum profile_state state)
{
    int64_t now_ns = (int64_t)clock_read_ns(CLOCK_REALTIME);
    if (state > PROFILE_PAUSED || recording->started_unix_ns <= 0 ||
        recording->started_unix_ns > now_ns)
        return status->elapsed_ns;
    return MAX(status->elapsed_ns, (uint64_t)(now_ns - recording->started_unix_ns));
}

static void refresh_state(struct profile *profile, bool being_recorded)
{
    add_up_status(profile);
    const Result__Status *status = &profile->status;
    enum profile_state state = profile_state_of(status, being_recorded);
    profile->generation += state != profile->state;
    profile->state = state;
    profile->elapsed_ns =
        MAX(profile_elapsed_of(profile->recording, status, state), profile->waits->end_ns);
    for (size_t i = 0; i < profile->events.count; i++)
        profile->elapsed_ns = MAX(profile->elapsed_ns, profile->events.at[i].samples->end_ns);
    uint64_t still_paused_ns =
        state == PROFILE_PAUSED ? profile->elapsed_ns - status->elapsed_ns : 0;
    profile->paused_ns = MIN(status->paused_ns + still_paused_ns, profile->elapsed_ns);
}

struct error *profile_update(struct profile *profile)
{
    struct source *source = &profile->store->source;
    bool growing = result_is_being_recorded(source->fd);
    uint64_t generation = profile->generation;
    struct error *error = NULL;
    while (store_has_room(profile, 0)) {
        g_autoptr(Result__Chunk) chunk = NULL;
        error = result_reader_next(source->reader, growing, &chunk);
        if (!chunk)
            break;
        load_chunk(profile, chunk);
    }
    if (profile->generation != generation)
        thread_links_update(profile);
    refresh_state(profile, growing);
    if (!profile->store->too_large)
        return error;
    g_autofree char *limit = g_format_size(memory_limit(profile));
    return error_new(
        CODE_TOO_LARGE,
        "open it with 'hotline report' on a machine with more memory, or record less",
        "%s claims more than a result of its size can hold, or needs over %s of memory",
        profile->id, limit);
}

bool profile_has_waits(const struct profile *profile)
{
    return profile->waits->count || g_str_equal(profile->recording->analysis, "threading");
}

void profile_follow(struct profile *profile, bool following)
{
    result_follow(profile->store->source.fd, following);
}

static struct profile *profile_create(const char *id, uint64_t limit_bytes)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->id = g_strdup(id);
    profile->waits = series_create();
    profile->waits->timed = true;
    struct profile_store *store = profile->store = g_new0(struct profile_store, 1);
    store->source.fd = -1;
    store->memory_limit =
        limit_bytes ? limit_bytes : (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    store->texts = g_string_chunk_new(1 << 16);
    pairs_init(&store->file_keys, 0);
    pairs_init(&store->line_keys, 0);
    records_init(store);
    ids_init(profile);
    return profile;
}

// Takes over `fd`.
static struct error *add_source(struct profile *profile, int fd, const char *path)
{
    struct profile_store *store = profile->store;
    unsigned ordinal = store->source.reader ? store->source.ordinal + 1 : 0;
    if (ordinal == 1)
        store->first_recording = g_steal_pointer(&store->source.recording);
    store->earlier_status = profile->status;
    store->earlier_reading = (struct result_reading){.file_bytes = profile->file_bytes,
                                                     .damaged_bytes = profile->damaged_bytes,
                                                     .damaged_frames = profile->damaged_frames};
    source_clear(&store->source);
    store->source = (struct source){
        .fd = fd,
        .reader = result_reader_create(fd, path),
        .ordinal = ordinal,
        .location_shift = profile->locations.count - 1,
        .stack_shift = profile->stacks.count - (PROFILE_STACK_UNKNOWN + 1),
        .time_shift_ns = profile->elapsed_ns,
        .recording = recording_complete(NULL),
    };
    if (ordinal == 0)
        profile->recording = store->source.recording;
    g_free(profile->path);
    profile->path = g_strdup(path);
    return profile_update(profile);
}

struct error *profile_open_within(const char *id, const char *const *paths, size_t count,
                                  uint64_t limit_bytes, struct profile **out)
{
    g_assert(count > 0);
    AUTO_PROFILE profile = profile_create(id, limit_bytes);
    if (count > 1)
        profile->store->identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        int fd = -1;
        TRY(result_open_to_read(paths[i], &fd));
        TRY(add_source(profile, fd, paths[i]));
    }
    *out = g_steal_pointer(&profile);
    return NULL;
}

struct error *profile_open(const char *path, struct profile **out)
{
    g_autofree char *id = result_id(path);
    return profile_open_within(id, &path, 1, 0, out);
}
