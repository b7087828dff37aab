#include "result/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cleanup.h"
#include "result/file.h"

#define READ_SIZE (256U << 10)
#define CHECKSUM_FLAG 0x04
// Real results expand about 5 times.
#define EXPANSION_ALLOWANCE (UINT64_C(256) << 20)
#define EXPANSION_RATIO 200
// Unpacked, a one-byte number takes 8 bytes and a small message about 25 times its size.
#define UNPACK_ALLOWANCE (UINT64_C(16) << 20)
#define UNPACK_RATIO 10

static const uint8_t magic[] = {0x28, 0xb5, 0x2f, 0xfd};

struct result_reader {
    int fd;
    char *name;
    ZSTD_DCtx *context;
    GByteArray *window; // the file's bytes from `window_offset` on
    uint64_t window_offset;
    uint64_t offset;      // where a frame is tried next
    uint64_t good_offset; // the end of the last good frame
    bool tail_is_damaged; // what follows that frame is more than an unfinished one
    uint64_t spent_bytes; // expanded or searched, in bad frames too
    struct result_reading reading;
};

struct error *result_open_to_read(const char *path, int *fd)
{
    AUTO_FD int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (opened < 0 && errno == EACCES)
        return error_new(CODE_NO_PERMISSION,
                         "results are private: read it as its owner, or with sudo",
                         "cannot read %s: %m", path);
    if (opened < 0 || fstat(opened, &status) != 0)
        return error_new(errno == ENOENT ? CODE_NOT_FOUND : CODE_IO,
                         "'hotline list' shows the results here", "cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode))
        return error_new(CODE_BAD_INPUT, "save the result to a file, and name that",
                         "%s is not a regular file", path);
    *fd = g_steal_fd(&opened);
    return NULL;
}

struct result_reader *result_reader_create(int fd, const char *name)
{
    struct result_reader *reader = g_new(struct result_reader, 1);
    *reader = (struct result_reader){.fd = fd,
                                     .name = g_strdup(name),
                                     .context = ZSTD_createDCtx(),
                                     .window = g_byte_array_new()};
    return reader;
}

void result_reader_destroy(struct result_reader *reader)
{
    if (!reader)
        return;
    ZSTD_freeDCtx(reader->context);
    g_byte_array_unref(reader->window);
    g_free(reader->name);
    g_free(reader);
}

const struct result_reading *result_reader_reading(const struct result_reader *reader)
{
    return &reader->reading;
}

void result_reader_seek(struct result_reader *reader, uint64_t offset)
{
    g_byte_array_unref(reader->window);
    reader->window = g_byte_array_new();
    reader->window_offset = reader->offset = offset;
}

static const uint8_t *here(const struct result_reader *reader)
{
    return reader->window->data + (reader->offset - reader->window_offset);
}

static size_t bytes_left(const struct result_reader *reader)
{
    return reader->window_offset + reader->window->len - reader->offset;
}

// Doubles what is in hand, so that a large frame is not searched for its end many times over.
static struct error *read_more(struct result_reader *reader, bool *got)
{
    size_t kept = bytes_left(reader);
    uint64_t end = reader->offset + kept;
    *got = false;
    if (end >= reader->reading.file_bytes)
        return NULL;
    size_t wanted = MIN(MAX(kept, READ_SIZE), reader->reading.file_bytes - end);
    g_byte_array_remove_range(reader->window, 0, reader->window->len - kept);
    reader->window_offset = reader->offset;
    g_byte_array_set_size(reader->window, kept + wanted);
    ssize_t size = TEMP_FAILURE_RETRY(pread(reader->fd, reader->window->data + kept, wanted, end));
    g_byte_array_set_size(reader->window, kept + MAX(size, 0));
    if (size < 0)
        return error_new(CODE_IO, "check the disk or the network file system that holds it",
                         "cannot read %s: %m", reader->name);
    *got = size > 0;
    return NULL;
}

static void *allocate_within(void *allowance, size_t size)
{
    size_t *left = allowance;
    if (size > *left)
        return NULL;
    *left -= size;
    return malloc(size);
}

static void release(G_GNUC_UNUSED void *allowance, void *memory)
{
    free(memory);
}

static Result__Chunk *decode(struct result_reader *reader, size_t frame_size)
{
    unsigned long long size = ZSTD_getFrameContentSize(here(reader), frame_size);
    if (size == 0 || size > RESULT_FRAME_LIMIT || !(here(reader)[sizeof magic] & CHECKSUM_FLAG))
        return NULL;
    reader->spent_bytes += size;
    g_autofree uint8_t *packed = g_malloc(size);
    if (ZSTD_decompressDCtx(reader->context, packed, size, here(reader), frame_size) != size)
        return NULL;
    size_t allowance = UNPACK_ALLOWANCE + UNPACK_RATIO * size;
    ProtobufCAllocator allocator = {allocate_within, release, &allowance};
    g_autoptr(Result__Chunk) chunk = result__chunk__unpack(&allocator, size, packed);
    if (!chunk || chunk->format_version == 0) {
        reader->spent_bytes += UNPACK_ALLOWANCE + UNPACK_RATIO * size - allowance;
        return NULL;
    }
    reader->reading.expanded_bytes += size;
    return g_steal_pointer(&chunk);
}

enum attempt { ATTEMPT_GOOD, ATTEMPT_BAD, ATTEMPT_SHORT };

static enum attempt try_frame(struct result_reader *reader, Result__Chunk **chunk)
{
    size_t left = bytes_left(reader);
    if (left && memcmp(here(reader), magic, MIN(left, sizeof magic)) != 0)
        return ATTEMPT_BAD;
    if (left <= sizeof magic)
        return ATTEMPT_SHORT;
    size_t size = ZSTD_findFrameCompressedSize(here(reader), left);
    if (ZSTD_isError(size)) {
        bool is_short = ZSTD_getErrorCode(size) == ZSTD_error_srcSize_wrong;
        reader->spent_bytes += left;
        return is_short && left < ZSTD_compressBound(RESULT_FRAME_LIMIT) ? ATTEMPT_SHORT
                                                                         : ATTEMPT_BAD;
    }
    reader->spent_bytes += size;
    *chunk = decode(reader, size);
    if (!*chunk)
        return ATTEMPT_BAD;
    struct result_reading *reading = &reader->reading;
    uint64_t missing = MAX((*chunk)->sequence, reading->next_sequence) - reading->next_sequence;
    reading->damaged_bytes += MAX(reader->offset, reader->good_offset) - reader->good_offset;
    reading->damaged_frames += MAX(missing, (uint64_t)(reader->offset > reader->good_offset));
    reading->next_sequence = (*chunk)->sequence + 1;
    reading->chunks++;
    reader->good_offset = reader->offset += size;
    reader->tail_is_damaged = false;
    return ATTEMPT_GOOD;
}

// The last bytes in hand may begin a magic number, so they are kept.
static void skip_to_magic(struct result_reader *reader)
{
    reader->offset++;
    size_t left = bytes_left(reader);
    const uint8_t *found = memmem(here(reader), left, magic, sizeof magic);
    reader->offset += found ? (size_t)(found - here(reader)) : left - MIN(left, sizeof magic - 1);
}

static struct error *end_of_file(struct result_reader *reader, bool growing)
{
    struct result_reading *reading = &reader->reading;
    uint64_t tail = reader->offset - MIN(reader->good_offset, reader->offset);
    if (!growing && reader->tail_is_damaged) {
        reading->damaged_bytes += tail;
        reading->damaged_frames++;
        reader->good_offset = reader->offset;
        reader->tail_is_damaged = false;
    } else if (!growing) {
        reading->cut_bytes = tail;
    }
    result_reader_seek(reader, growing ? reader->offset : reader->good_offset);
    if (reading->chunks || !reading->damaged_bytes)
        return NULL;
    return error_new(CODE_BAD_INPUT,
                     "for perf.data, pprof or folded stacks, run: hotline import FILE",
                     "%s is not a Hotline result, or no part of it is intact", reader->name);
}

static struct error *check_version(const struct result_reader *reader, Result__Chunk **chunk)
{
    unsigned version = (*chunk)->format_version;
    if (version <= RESULT_FORMAT_VERSION)
        return NULL;
    g_clear_pointer(chunk, result_chunk_free);
    return error_new(CODE_RESULT_TOO_NEW,
                     "open it with the Hotline that recorded it, or a later one",
                     "%s has format version %u, and this Hotline reads up to version %d",
                     reader->name, version, RESULT_FORMAT_VERSION);
}

struct error *result_reader_next(struct result_reader *reader, bool growing, Result__Chunk **chunk)
{
    struct stat status;
    *chunk = NULL;
    reader->reading.cut_bytes = 0;
    if (fstat(reader->fd, &status) == 0)
        reader->reading.file_bytes = status.st_size;
    while (reader->spent_bytes <=
           EXPANSION_ALLOWANCE + EXPANSION_RATIO * reader->reading.file_bytes) {
        enum attempt attempt = try_frame(reader, chunk);
        bool got = false;
        if (attempt == ATTEMPT_GOOD)
            return check_version(reader, chunk);
        if (attempt == ATTEMPT_SHORT)
            TRY(read_more(reader, &got));
        if (got)
            continue;
        if (attempt == ATTEMPT_SHORT && (growing || !bytes_left(reader)))
            return end_of_file(reader, growing);
        // A frame that runs past the end may have a damaged length, so the search goes on.
        reader->tail_is_damaged |= attempt == ATTEMPT_BAD && reader->offset == reader->good_offset;
        skip_to_magic(reader);
    }
    return error_new(CODE_TOO_LARGE,
                     "no recorder writes such a file: get the result again from its source",
                     "%s expands to over %d times its size", reader->name, EXPANSION_RATIO);
}
