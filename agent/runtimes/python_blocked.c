#include "runtimes/python_blocked.h"

#include <sys/uio.h>

#include "base/clock.h"
#include "host/proc.h"
#include "runtimes/python_walk.h"

enum { MAX_LISTED_THREADS = 32 * 1024 };

struct reader {
    pid_t tid;
    GHashTable *described;
};

static __always_inline long python_read(struct python_walk *walk, void *to, __u32 size, __u64 from)
{
    const struct reader *reader = walk->reader;
    if (process_vm_readv(reader->tid, &(struct iovec){to, size}, 1,
                         &(struct iovec){(void *)from, size}, 1, 0) == size)
        return 0;
    memset(to, 0, size);
    return -1;
}

static __always_inline bool python_is_described(struct python_walk *walk, __u64 id)
{
    return g_hash_table_contains(((const struct reader *)walk->reader)->described,
                                 GSIZE_TO_POINTER(id));
}

// The caller learns of it from the copy.
static __always_inline void python_set_described(G_GNUC_UNUSED struct python_walk *walk,
                                                 G_GNUC_UNUSED __u64 id)
{
}

// The native stack holds the interpreter's place in every frame, so it changes if that does.
static bool stack_is_unchanged(struct python_walk *walk, const struct stack_segment *then,
                               uint64_t top_addr)
{
    size_t size = MIN(then->size, top_addr - then->start);
    g_autofree uint8_t *now = g_malloc(size + 1);
    return python_read(walk, now, size, then->start) == 0 && memcmp(now, then->bytes, size) == 0;
}

static bool try_known_thread(struct python_walk *walk, const struct python_threads *threads)
{
    walk->thread =
        threads->by_id
            ? GPOINTER_TO_SIZE(g_hash_table_lookup(threads->by_id, GSIZE_TO_POINTER(walk->id)))
            : 0;
    return python_try_thread(0, walk) && walk->frame;
}

// Threads that run no Python are never found, so passes are kept to a small share of the time.
static void find_thread(struct python_walk *walk, struct python_threads *threads)
{
    enum { PAUSE_PER_PASS = 20 };
    uint64_t thread = walk->thread, start_ns = clock_now_ns();
    if (try_known_thread(walk, threads) || start_ns < threads->next_pass_ns)
        return;
    g_clear_pointer(&threads->by_id, g_hash_table_unref);
    threads->by_id = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; thread && i < MAX_LISTED_THREADS; i++) {
        g_hash_table_insert(threads->by_id,
                            GSIZE_TO_POINTER(python_word(walk, thread + walk->id_offset)),
                            GSIZE_TO_POINTER(thread));
        thread = python_word(walk, thread + walk->process->layout.thread_next);
    }
    threads->next_pass_ns = start_ns + PAUSE_PER_PASS * (clock_now_ns() - start_ns);
    try_known_thread(walk, threads);
}

struct python_sample *python_read_blocked(const struct python_process *process,
                                          struct python_threads *threads, GHashTable *described,
                                          const struct snapshot *snapshot,
                                          const struct walk *native)
{
    struct reader reader = {(pid_t)snapshot->blocked_tid, described};
    g_autofree struct python_sample *sample = g_malloc(PYTHON_MAX_SAMPLE_BYTES);
    struct python_walk walk = {.process = process,
                               .sample = sample,
                               .reader = &reader,
                               .id_offset = process->layout.thread_id + sizeof(uint64_t),
                               .id = proc_inner_tid(snapshot->blocked_tid)};
    python_begin(&walk);
    find_thread(&walk, threads);
    for (unsigned i = 0; i < PYTHON_MAX_FRAMES && !python_copy_frame(i, &walk); i++)
        continue;
    uint64_t top_addr = native->frames[native->count - 1].sp;
    return stack_is_unchanged(&walk, &snapshot->segments[0], top_addr) ? g_steal_pointer(&sample)
                                                                       : NULL;
}
