// Reads a result's frames in order, and picks up where it left off when the file has grown. A frame
// that is damaged is skipped, and the next is found by its magic number.
//
// A result may be hostile. What its frames expand to is bounded by the file's size, so that a small
// file cannot cost much time or memory. One thread uses a reader.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"
#include "result.pb-c.h"

struct result_reading {
    uint64_t file_bytes;
    uint64_t expanded_bytes;
    uint64_t chunks;
    uint64_t next_sequence;
    uint64_t damaged_bytes;
    uint64_t damaged_frames;
    uint64_t cut_bytes; // an unfinished frame at the end
};

struct result_reader;

// Borrows `fd`, which must be seekable. `name` is for messages.
struct result_reader *result_reader_create(int fd, const char *name);
void result_reader_destroy(struct result_reader *reader); // accepts NULL
typedef struct result_reader result_reader_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result_reader_guard, result_reader_destroy)
#define AUTO_READER g_autoptr(result_reader_guard)

// Gives NULL at the end of the file. While it is `growing`, an unfinished frame is waited for.
struct error *result_reader_next(struct result_reader *reader, bool growing, Result__Chunk **chunk);

// Goes on with the first frame that starts at `offset` or later. What it passes counts as damage.
void result_reader_seek(struct result_reader *reader, uint64_t offset);

const struct result_reading *result_reader_reading(const struct result_reader *reader);

static inline void result_chunk_free(Result__Chunk *chunk)
{
    result__chunk__free_unpacked(chunk, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result__Chunk, result_chunk_free)

// Opens a regular file to read it as a result.
struct error *result_open_to_read(const char *path, int *fd);
