// What loading a profile needs and its readers do not. Only profile/ includes this.
#pragma once

#include "base/pairs.h"
#include "profile/profile.h"
#include "result/reader.h"

// Ids of these kinds are translated, so that several files can share an entry.
enum id_kind {
    ID_MODULE,
    ID_FILE,
    ID_FUNCTION,
    ID_THREAD,
    ID_EVENT,
    ID_OBJECT,
    ID_MAPPED_KINDS,
    // These are only moved past those of earlier files.
    ID_LOCATION = ID_MAPPED_KINDS,
    ID_STACK
};

// The file that is being read.
struct source {
    int fd;
    struct result_reader *reader;
    unsigned ordinal;
    TABLE(uint32_t) ids[ID_MAPPED_KINDS];
    uint32_t location_shift;
    uint32_t stack_shift;
    uint64_t time_shift_ns;
    uint64_t id_limit;
    Result__Status *status;
    Result__Recording *recording;
};

struct profile_store {
    struct source source;
    // The sums over files that came before it.
    Result__Status earlier_status;
    struct result_reading earlier_reading;
    Result__Recording *first_recording;

    GStringChunk *texts;
    GHashTable *identities;  // what an entry is, in words -> its id; NULL for a single file
    GHashTable *records;     // descriptor -> GPtrArray of messages
    GHashTable *record_keys; // key -> position in that array, plus one
    size_t loose_bytes;      // of texts and records
    uint64_t memory_limit;
    bool too_large;

    uint64_t classified_generation;
    struct stack_order *order;
    // The keys of groups by file and by line, given to this many of profile.lines.
    struct pairs file_keys, line_keys;
    size_t keyed_lines;
};

// False, and the load fails, if the profile may not grow by this much.
bool store_has_room(struct profile *profile, uint64_t bytes);

// Kept for the profile's life, as valid UTF-8 of bounded length.
const char *store_text(struct profile *profile, const char *text);

// The profile's id for one of the file's. What has not been defined yet gets a stand-in.
uint32_t store_id(struct profile *profile, enum id_kind kind, uint64_t file_id);

// The same for a definition. The text says what it is, so that an earlier file's entry is shared.
uint32_t store_define(struct profile *profile, enum id_kind kind, uint64_t id, const char *format,
                      ...) G_GNUC_PRINTF(4, 5);

// The profile's time for one of the file's.
uint64_t store_time(const struct profile *profile, uint64_t time, uint64_t unit_ns);

void ids_init(struct profile *profile);
void definitions_load_events(struct profile *profile, const Result__Recording *recording);
void definitions_load(struct profile *profile, const Result__Chunk *chunk);
// Sets each thread's `latest` and `born_ns`.
void thread_links_update(struct profile *profile);
void rows_load(struct profile *profile, const Result__Chunk *chunk);
// Takes the chunk's other records out of it.
void records_load(struct profile *profile, Result__Chunk *chunk);
void records_init(struct profile_store *store);

// A column may be shorter than its neighbours.
#define CELL(message, column, row) ((row) < (message)->n_##column ? (message)->column[row] : 0)
