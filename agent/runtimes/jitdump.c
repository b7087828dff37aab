// The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux.
#include <glib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "runtimes/jit_files.h"

enum { MAGIC = 0x4A695444, CODE_LOAD = 0, CODE_MOVE = 1, MAX_RECORDS = 256 * 1024 };

struct file_header {
    uint32_t magic, version, size, machine, unused, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t kind, size;
    uint64_t time_ns;
};

static bool read_file_header(struct jit_file *file)
{
    struct file_header header;
    if (pread(file->fd, &header, sizeof header, 0) == sizeof header && header.magic == MAGIC &&
        header.size >= sizeof header)
        file->offset = header.size;
    return file->offset;
}

static void apply(uint32_t kind, struct bytes body, struct code_map *map)
{
    bytes_take(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid and vma
    uint64_t start = bytes_u64(&body);
    uint64_t size_or_destination = bytes_u64(&body);
    bytes_u64(&body);
    if (kind == CODE_LOAD && !body.failed)
        code_map_add(map, start, size_or_destination, (const char *)body.at, body.left);
    else if (kind == CODE_MOVE && !body.failed)
        code_map_move(map, start, size_or_destination);
}

bool jitdump_read(struct jit_file *file, uint64_t until_ns, struct code_map *map)
{
    if (!file->offset && !read_file_header(file))
        return true;
    for (unsigned records = 0; records < MAX_RECORDS && file->next_time_ns <= until_ns; records++) {
        struct {
            struct record_header header;
            uint8_t body[CODE_MAX_NAME_BYTES];
        } record;
        ssize_t size = pread(file->fd, &record, sizeof record, (off_t)file->offset);
        if (size < (ssize_t)sizeof record.header || record.header.size < sizeof record.header ||
            (size_t)size < MIN(record.header.size, sizeof record))
            return true;
        // A time still to come is from another clock, and then only the order is known.
        file->next_time_ns = record.header.time_ns <= clock_now_ns() ? record.header.time_ns : 0;
        if (file->next_time_ns > until_ns)
            break;
        size_t body_size = MIN(record.header.size, sizeof record) - sizeof record.header;
        apply(record.header.kind, bytes_of(record.body, body_size), map);
        file->offset += record.header.size;
    }
    return false;
}
