// The small text files of /proc and /sys.
#pragma once

#include <glib.h>
#include <stdint.h>

// The text without its closing white space, or NULL with errno set.
char *host_read(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

// Up to `limit` bytes as they are, followed by a NUL. `size` may be NULL.
char *host_read_start(const char *path, size_t limit, size_t *size);

// The number that the file starts with, or `fallback`.
int64_t host_read_number(int64_t fallback, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

// The names in a folder, sorted; empty if it cannot be read.
GStrv host_list(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

// What follows `key` and its separator on a line such as "VmRSS:  12 kB", "nr_periods 7" or "A=b".
// It points into `text`, which may be NULL. NULL if there is no such line.
const char *host_field(const char *text, const char *key);
char *host_field_text(const char *text, const char *key);
uint64_t host_field_number(const char *text, const char *key); // 0 if absent
