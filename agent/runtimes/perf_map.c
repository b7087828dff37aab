#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/jit_files.h"

enum { BLOCK_BYTES = 64 * 1024, MAX_BLOCKS = 1024 };

static bool read_number(char **at, uint64_t *number)
{
    char *start = *at;
    *number = g_ascii_strtoull(start, at, 16);
    return *at > start && g_ascii_isspace(**at);
}

static void read_line(char *line, struct code_map *map)
{
    uint64_t start = 0, size = 0;
    if (read_number(&line, &start) && read_number(&line, &size))
        code_map_add(map, start, size, g_strstrip(line), CODE_MAX_NAME_BYTES);
}

bool perf_map_read(struct jit_file *file, bool with_last_line, struct code_map *map)
{
    off_t file_size = lseek(file->fd, 0, SEEK_END);
    if (file_size < (off_t)file->offset) {
        code_map_clear(map);
        file->offset = 0;
    }
    char block[BLOCK_BYTES];
    for (unsigned blocks = 0; blocks < MAX_BLOCKS; blocks++) {
        ssize_t size = pread(file->fd, block, sizeof block, (off_t)file->offset);
        char *line = block;
        for (char *end; size > 0 && (end = memchr(line, '\n', block + size - line));
             line = end + 1) {
            if (!with_last_line && (off_t)file->offset + (end + 1 - block) >= file_size)
                break;
            *end = '\0';
            read_line(line, map);
        }
        // An unfinished line is left for later, unless it is longer than any name can be.
        file->offset += line == block && size == sizeof block ? size : line - block;
        if (size < (ssize_t)sizeof block)
            return true;
    }
    return false;
}
