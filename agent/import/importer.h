// What the importers of the formats are given, and what they share.
#pragma once

#include <zlib.h>

#include "import/import.h"

struct import {
    const char *name;
    const struct import_options *options;
    gzFile input;
    int64_t modified_unix_ns; // 0 for a pipe
    struct result_writer *writer;
    Result__Recording recording;
    Result__Status status; // the importer sets the totals
};

// Each is asked about the first bytes of the input, in the order of the table in import.c.
bool perf_data_recognise(const uint8_t *head, size_t size);
bool pprof_recognise(const uint8_t *head, size_t size);

struct error *perf_data_import(struct import *import);
struct error *pprof_import(struct import *import);
struct error *folded_import(struct import *import);

// Fewer bytes than asked for mean the end of the input, or a failure that import_check_input()
// tells.
size_t import_read(struct import *import, void *buffer, size_t size);
struct error *import_check_input(struct import *import);

// All that is left, if that is no more than `limit` bytes.
struct error *import_read_all(struct import *import, size_t limit, GByteArray **bytes);

// Lets a pipe seek, by going on in a temporary copy. `head` is all that was read so far.
struct error *import_spool(struct import *import, const void *head, size_t head_size);

// Writes `recording` with these events. A later call replaces an earlier one.
void import_write_header(struct import *import, Result__Event *events, size_t count);

// The names must be valid UTF-8.
void import_write_thread(struct import *import, uint32_t id, uint32_t pid, uint32_t tid,
                         const char *name, const char *process_name);

// Takes over the message.
void import_warn(struct import *import, enum code code, const char *fix, char *message);

// The STACK_ROOT that an outermost frame of this name stands for in Hotline's own exports, or 0.
uint32_t import_root_named(const char *name);

// No count or sum may pass this, so that every later sum and every JSON number is exact.
#define IMPORT_LARGEST_SUM (UINT64_C(1) << 53)
