#include "binary/binary.h"

#include "base/cleanup.h"
#include "binary/stored_binary.h"

// Enough for the tools of a build, which come and go thousands of times.
enum { MAX_IDLE_BINARIES = 96 };

static void leave_idle_queue(struct stored_binary *stored)
{
    if (stored->idle_link.data)
        g_queue_unlink(stored->idle, &stored->idle_link);
    stored->idle_link.data = NULL;
}

void stored_binary_open(struct stored_binary *stored, int fd)
{
    stored_binary_close(stored);
    stored->fd = fd;
    fstat(fd, &stored->when_opened);
    stored->binary.state = BINARY_READABLE;
}

void stored_binary_close(struct stored_binary *stored)
{
    leave_idle_queue(stored);
    if (stored->binary.unwind_tables)
        stored->binary.unwind_tables_destroy(g_steal_pointer(&stored->binary.unwind_tables));
    fd_clear(&stored->fd);
}

bool stored_binary_is_unchanged(const struct stored_binary *stored, int fd)
{
    const struct stat *then = &stored->when_opened;
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool has_its_build_id(const struct stored_binary *stored)
{
    struct elf_summary summary;
    if (!stored->binary.build_id.size || !elf_headers_summarise(stored->fd, &summary))
        return false;
    g_array_unref(summary.segments);
    return build_id_equal(&summary.build_id, &stored->binary.build_id);
}

int binary_fd(const struct binary *binary)
{
    struct stored_binary *stored = stored_binary_of(binary);
    if (stored->fd < 0 || binary->state != BINARY_READABLE)
        return -1;
    if (stored_binary_is_unchanged(stored, stored->fd))
        return stored->fd;
    // A descriptor does not protect against `cp`, which writes into the same file.
    if (!has_its_build_id(stored)) {
        stored->binary.state = BINARY_REPLACED;
        return -1;
    }
    fstat(stored->fd, &stored->when_opened);
    return stored->fd;
}

struct binary *binary_hold(struct binary *binary)
{
    struct stored_binary *stored = stored_binary_of(binary);
    stored->holders++;
    leave_idle_queue(stored);
    return binary;
}

void binary_release(struct binary *binary)
{
    struct stored_binary *stored = stored_binary_of(binary);
    if (--stored->holders || stored->fd < 0)
        return;
    stored->idle_link.data = stored;
    g_queue_push_tail_link(stored->idle, &stored->idle_link);
    if (stored->idle->length > MAX_IDLE_BINARIES)
        stored_binary_close(g_queue_peek_head(stored->idle));
}

const char *binary_state_text(enum binary_state state)
{
    static const char *const texts[] = {
        [BINARY_READABLE] = "is readable",
        [BINARY_MISSING] = "was not there to be opened",
        [BINARY_REPLACED] = "was replaced by another file before it could be read",
        [BINARY_FORBIDDEN] = "may not be read by this user",
        [BINARY_MALFORMED] = "is not a well-formed ELF file",
        [BINARY_NO_RESOURCE] = "could not be opened for lack of file descriptors",
    };
    return texts[state];
}

uint64_t binary_mapped_elf_addr(const struct binary *binary, uint64_t file_offset, uint64_t size)
{
    // Segments that are packed in the file share its pages, so several can overlap one mapping:
    // lld puts code straight after the read-only data, and maps it a page higher.
    const GArray *segments = stored_binary_of(binary)->segments;
    const struct elf_segment *best = NULL;
    for (unsigned i = 0; segments && i < segments->len; i++) {
        const struct elf_segment *segment = &g_array_index(segments, struct elf_segment, i);
        bool overlaps = segment->file_offset < file_offset + size &&
                        file_offset < segment->file_offset + segment->file_size;
        if (overlaps && (!best || segment->executable > best->executable))
            best = segment;
    }
    return best ? file_offset - best->file_offset + best->elf_addr : file_offset;
}

static const struct elf_segment *segment_at(const struct binary *binary, uint64_t elf_addr)
{
    const GArray *segments = stored_binary_of(binary)->segments;
    for (unsigned i = 0; segments && i < segments->len; i++) {
        const struct elf_segment *segment = &g_array_index(segments, struct elf_segment, i);
        if (elf_addr - segment->elf_addr < segment->file_size)
            return segment;
    }
    return NULL;
}

bool binary_file_offset(const struct binary *binary, uint64_t elf_addr, uint64_t *file_offset)
{
    const struct elf_segment *segment = segment_at(binary, elf_addr);
    if (segment)
        *file_offset = elf_addr - segment->elf_addr + segment->file_offset;
    return segment;
}

size_t binary_read(const struct binary *binary, uint64_t elf_addr, void *buffer, size_t size)
{
    const struct elf_segment *segment = segment_at(binary, elf_addr);
    if (!segment)
        return 0;
    uint64_t into = elf_addr - segment->elf_addr;
    ssize_t count = pread(binary_fd(binary), buffer, MIN(size, segment->file_size - into),
                          (off_t)(segment->file_offset + into));
    return count > 0 ? (size_t)count : 0;
}
