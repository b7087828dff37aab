#include "result/writer/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "host/refusal.h"
#include "result/file.h"

#define COMPRESSION_LEVEL 6
// Bounds the compressor's memory, whatever a frame's size.
#define TABLE_BITS 17
#define LAST_FRAME_ROOM 1024
#define MOST_ROOM_FOR_NAMES (UINT64_C(1) << 20)
// Past this the sender waits for the disk, so that memory stays bounded.
#define LARGEST_BACKLOG (128U << 20)

struct job {
    struct frame *frame; // NULL ends the thread
    bool last;
};

struct output {
    GThread *thread;
    GAsyncQueue *jobs;
    GMutex lock;
    GCond progress;
    size_t backlog; // under `lock`
    _Atomic uint64_t bytes;
    struct error *_Atomic failure;

    // The rest is the thread's.
    int fd;
    bool is_file;
    uint64_t start_offset;
    uint64_t limit_bytes;
    uint64_t sequence;
    bool names_dropped;
    ZSTD_CCtx *compressor;
};

static GByteArray *compress_frame(struct output *output, const struct frame *frame, bool with_bulk)
{
    Result__Chunk chunk = RESULT__CHUNK__INIT;
    chunk.format_version = RESULT_FORMAT_VERSION;
    chunk.sequence = output->sequence;
    uint8_t head[32];
    ZSTD_inBuffer parts[] = {
        {head, result__chunk__pack(&chunk, head)},
        {frame->names->data, frame->names->len},
        {frame->bulk->data, with_bulk ? frame->bulk->len : 0},
    };
    size_t size = parts[0].size + parts[1].size + parts[2].size;
    GByteArray *packed = g_byte_array_set_size(g_byte_array_new(), ZSTD_compressBound(size) + 64);
    ZSTD_outBuffer out = {packed->data, packed->len};

    ZSTD_CCtx_setPledgedSrcSize(output->compressor, size);
    // Text and numbers get a block each, and so entropy tables of their own.
    const ZSTD_EndDirective ends[] = {ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        size_t left = ZSTD_compressStream2(output->compressor, &out, &parts[i], ends[i]);
        if (ZSTD_isError(left))
            g_error("cannot compress a frame: %s", ZSTD_getErrorName(left));
    }
    return g_byte_array_set_size(packed, out.pos);
}

static bool fail(struct output *output, struct error *error)
{
    if (output->failure)
        error_free(error);
    else
        output->failure = error;
    return false;
}

static bool fail_to_write(struct output *output)
{
    int cause = errno;
    g_autofree char *size = g_format_size(output->bytes);
    return fail(output,
                error_new(CODE_DISK_FULL, "free some space, or write elsewhere with -o",
                          "the result could not be written past %s: %s", size, g_strerror(cause)));
}

static bool make_room(struct output *output, uint64_t size, uint64_t spare)
{
    if (output->limit_bytes && output->bytes + size + spare > output->limit_bytes) {
        g_autofree char *limit = g_format_size(output->limit_bytes);
        return fail(output,
                    error_new(CODE_DATA_LIMIT, "raise --data-limit, or lower the rate with -F",
                              "the result reached its limit of %s, which ended the recording",
                              limit));
    }
    if (!output->is_file || !spare)
        return true;
    off_t end = output->start_offset + output->bytes;
    struct rlimit largest;
    if (getrlimit(RLIMIT_FSIZE, &largest) == 0 && end + size + spare > largest.rlim_cur) {
        errno = EFBIG;
        return fail_to_write(output);
    }
    bool full = fallocate(output->fd, FALLOC_FL_KEEP_SIZE, end, size + spare) < 0 &&
                (errno == ENOSPC || errno == EDQUOT);
    return !full || fail_to_write(output);
}

// Drops a partly written frame, and the room that was set aside.
static void trim(struct output *output)
{
    off_t end = output->start_offset + output->bytes;
    if (output->is_file && ftruncate(output->fd, end) == 0)
        lseek(output->fd, end, SEEK_SET);
}

static bool write_frame(struct output *output, const struct frame *frame, bool with_bulk,
                        uint64_t spare)
{
    g_autoptr(GByteArray) packed = compress_frame(output, frame, with_bulk);
    if (!make_room(output, packed->len, spare))
        return false;
    for (size_t done = 0; done < packed->len;) {
        ssize_t written = write(output->fd, packed->data + done, packed->len - done);
        if (written >= 0) {
            done += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){output->fd, POLLOUT}, 1, -1);
        } else {
            fail_to_write(output);
            trim(output);
            return false;
        }
    }
    output->bytes += packed->len;
    output->sequence++;
    return true;
}

static void run_job(struct output *output, const struct job *job)
{
    if (job->last) {
        write_frame(output, job->frame, false, 0);
        trim(output);
        return;
    }
    uint64_t room_for_names = MIN(output->bytes / 4, MOST_ROOM_FOR_NAMES);
    if (!output->failure && write_frame(output, job->frame, true, LAST_FRAME_ROOM + room_for_names))
        return;
    if (!output->names_dropped && job->frame->names->len)
        output->names_dropped = !write_frame(output, job->frame, false, LAST_FRAME_ROOM);
}

// Counts an empty frame too, so that a backlog of 0 means that all is done.
static size_t weight(const struct frame *frame)
{
    return frame_size(frame) + 1;
}

static void *run(void *data)
{
    struct output *output = data;
    for (;;) {
        g_autofree struct job *job = g_async_queue_pop(output->jobs);
        if (!job->frame)
            return NULL;
        run_job(output, job);
        g_mutex_lock(&output->lock);
        output->backlog -= weight(job->frame);
        g_cond_signal(&output->progress);
        g_mutex_unlock(&output->lock);
        frame_destroy(job->frame);
    }
}

struct output *output_create(int fd, uint64_t limit_bytes)
{
    struct output *output = g_new0(struct output, 1);
    output->fd = fd;
    output->limit_bytes = limit_bytes;
    struct stat status;
    output->is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (output->is_file)
        output->start_offset = lseek(fd, 0, SEEK_END);

    output->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(output->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(output->compressor, ZSTD_c_hashLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(output->compressor, ZSTD_c_chainLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(output->compressor, ZSTD_c_checksumFlag, 1);
    output->jobs = g_async_queue_new();
    g_mutex_init(&output->lock);
    g_cond_init(&output->progress);

    // With SIGPIPE and SIGXFSZ blocked, a closed pipe or a size limit is an error from write().
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    output->thread = g_thread_try_new("result-writer", run, output, NULL);
    if (!output->thread)
        output->failure = refusal_explain(REQUEST_THREAD, EAGAIN, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return output;
}

void output_destroy(struct output *output)
{
    if (output->thread) {
        g_async_queue_push(output->jobs, g_new0(struct job, 1));
        g_thread_join(output->thread);
    }
    g_async_queue_unref(output->jobs);
    g_mutex_clear(&output->lock);
    g_cond_clear(&output->progress);
    ZSTD_freeCCtx(output->compressor);
    if (output->failure)
        error_free(output->failure);
    close(output->fd);
    g_free(output);
}

void output_set_sequence(struct output *output, uint64_t sequence)
{
    output->sequence = sequence;
}

static void join_backlog(struct output *output, size_t tolerated, size_t added)
{
    g_mutex_lock(&output->lock);
    while (output->backlog > tolerated)
        g_cond_wait(&output->progress, &output->lock);
    output->backlog += added;
    g_mutex_unlock(&output->lock);
}

void output_send(struct output *output, struct frame *frame, bool last)
{
    if (!output->thread) {
        frame_destroy(frame);
        return;
    }
    join_backlog(output, LARGEST_BACKLOG, weight(frame));
    g_async_queue_push(output->jobs, g_memdup2(&(struct job){frame, last}, sizeof(struct job)));
}

void output_wait(struct output *output)
{
    join_backlog(output, 0, 0);
}

uint64_t output_bytes(const struct output *output)
{
    return output->bytes;
}

const struct error *output_failure(const struct output *output)
{
    return output->failure;
}
