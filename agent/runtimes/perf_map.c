#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/jit_files.h"

enum { BLOCK_BYTES = 64 * 1024, MAX_BLOCKS = 1024 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// Its name may be cut short, so it is never used.
static const char unfinished[] =
    "the last line of its map has no line end, and may be half-written";

static bool read_number(char **at, uint64_t *number)
{
    char *start = *at + strspn(*at, " \t");
    *number = g_ascii_strtoull(start, at, 16);
    return g_ascii_isxdigit(*start) && g_ascii_isspace(**at);
}

static void read_line(struct jit_file *file, char *line, struct code_map *map)
{
    line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    uint64_t start = 0, size = 0;
    if (file->is_within_line || !line[strspn(line, " \t\r")])
        file->is_within_line = false;
    else if (read_number(&line, &start) && read_number(&line, &size))
        code_map_add(map, start, size, g_strstrip(line), CODE_MAX_NAME_BYTES);
    else
        file->flaw = "its map has lines that are not a hexadecimal start and size, and a name";
}

// A map that is emptied under its writer goes on after a hole, which may be of any size.
static void skip_hole(struct jit_file *file, off_t file_size)
{
    off_t data = lseek(file->fd, (off_t)file->offset, SEEK_DATA);
    file->offset = data < 0 ? MAX((uint64_t)file_size, file->offset) : (uint64_t)data;
}

bool perf_map_read(struct jit_file *file, bool with_last_line, struct code_map *map)
{
    off_t file_size = lseek(file->fd, 0, SEEK_END);
    if (file_size < (off_t)file->offset) {
        code_map_clear(map);
        *file = (struct jit_file){file->fd};
    }
    if (file->flaw == unfinished)
        file->flaw = NULL;
    char block[BLOCK_BYTES];
    for (unsigned blocks = 0; blocks < MAX_BLOCKS; blocks++) {
        ssize_t size = pread(file->fd, block, sizeof block, (off_t)file->offset);
        if (size <= 0)
            return true;
        char *line = block, *end;
        while (line < block + size && !*line)
            line++;
        if (line == block + size) {
            file->offset += size;
            skip_hole(file, file_size);
            continue;
        }
        for (; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
            if (!with_last_line && (off_t)file->offset + (end + 1 - block) >= file_size)
                break;
            *end = '\0';
            read_line(file, line, map);
        }
        // An unfinished line is left for later, unless it is longer than any name can be.
        bool is_too_long = line == block && size == sizeof block;
        file->is_within_line |= is_too_long;
        file->offset += is_too_long ? size : line - block;
        if (size < (ssize_t)sizeof block) {
            file->flaw = !end && line < block + size ? unfinished : file->flaw;
            return true;
        }
    }
    return false;
}
