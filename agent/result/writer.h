// Writes a result (proto/result.proto) for the recorder, the importers and `resolve`.
//
// Definitions are interned: the same arguments give the same id. What is added is held in memory
// until result_writer_flush() makes one frame of it, or until it would fill one. A definition that
// later samples lean on is written a second time, so that a damaged frame costs little more than
// itself.
//
// One thread uses a writer. Frames are compressed and written by a thread of the writer's own, so a
// slow disk holds nobody up. Text may be any bytes; it is made valid UTF-8 here.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/diagnosis.h"
#include "result.pb-c.h"

enum { STACK_ROOT_WHOLE = 1, STACK_ROOT_TRUNCATED = 2, STACK_ROOT_NO_USER = 3 };

struct result_writer;

// Takes over `fd`, which may be a pipe. The file never grows past `limit_bytes`; 0 is no limit.
struct result_writer *result_writer_create(int fd, uint64_t limit_bytes);
void result_writer_destroy(struct result_writer *writer); // accepts NULL

typedef struct result_writer result_writer_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result_writer_guard, result_writer_destroy)

// For adding to a result: takes the modules, files and functions interned so far as being in the
// file already, and numbers frames from `next_sequence`. Nothing else may have been added.
void result_writer_resume(struct result_writer *writer, uint64_t next_sequence);

// Interned by kind, build id and path, or name where there is no path.
uint32_t result_writer_module(struct result_writer *writer, Result__ModuleKind kind,
                              const char *name, const char *path, const uint8_t *build_id,
                              size_t build_id_size);

// Ids count up from 1, so a caller tells a new location by an id above all that it has seen.
uint32_t result_writer_location(struct result_writer *writer, uint32_t module_id, uint64_t address);

// `parent_id` is a STACK_ROOT or an earlier stack. After millions of stacks, one may get a second
// id.
uint32_t result_writer_stack(struct result_writer *writer, uint32_t parent_id,
                             uint32_t location_id);

// 0 for NULL or "".
uint32_t result_writer_file(struct result_writer *writer, const char *path);

struct result_function {
    uint32_t module_id;
    const char *name;
    const char *full_name; // NULL when it is the name
    uint32_t file_id;
    uint32_t line;
};

// Interned by module, full name and file.
uint32_t result_writer_function(struct result_writer *writer,
                                const struct result_function *function);

struct result_line {
    uint32_t function_id;
    uint32_t file_id;
    uint32_t line;
};

// Says what a location means, innermost function first. A later call replaces an earlier one.
void result_writer_symbols(struct result_writer *writer, uint32_t location_id,
                           const struct result_line *chain, size_t depth);

struct result_sample {
    uint32_t event_id;
    uint32_t thread_id;
    uint32_t cpu;
    uint32_t stack_id;
    uint64_t time_ns;
    uint64_t period;
    uint64_t count; // 0 means 1
    uint32_t latency;
    uint64_t data_source;
};

void result_writer_sample(struct result_writer *writer, const struct result_sample *sample);

// For the event's samples that are not yet flushed, and later ones: the CPU time of each count, and
// a factor for their periods that makes up for multiplexing. They start as 0 and 1.
void result_writer_scale(struct result_writer *writer, uint32_t event_id, double ns_per_count,
                         double period_factor);

// Tells the writer that a record other than a sample leans on this stack.
void result_writer_use_stack(struct result_writer *writer, uint32_t stack_id);

enum result_copies { RESULT_ONCE, RESULT_TWICE };

// Adds one message to the Chunk field of its type: `result_writer_add(writer, &mark.base, ...)`.
// It is packed at once, and its text must be valid UTF-8. RESULT_TWICE repeats it at the start of
// the next frame, and suits only records that have a key.
void result_writer_add(struct result_writer *writer, const ProtobufCMessage *record,
                       enum result_copies copies);

// `subject` tells apart diagnoses of one code, and may be NULL.
void result_writer_diagnosis(struct result_writer *writer, const struct diagnosis *diagnosis,
                             const char *subject);

// Ends the frame, if anything was added.
void result_writer_flush(struct result_writer *writer);

// Flushes, and waits until all is in the file.
void result_writer_sync(struct result_writer *writer);

uint64_t result_writer_bytes(const struct result_writer *writer);

// NULL while all is well. After a CODE_DATA_LIMIT or CODE_DISK_FULL, which the writer keeps owning,
// the file holds every whole frame before it. Further samples are dropped, but names and statuses
// are written for as long as the room kept for them lasts.
const struct error *result_writer_failure(const struct result_writer *writer);

// Writes what is pending and then `status` as the last frame, with the failure, if any, as a
// diagnosis. Room for that frame is kept below the limit and, where possible, on the disk.
// A NULL status leaves the earlier one standing.
void result_writer_finish(struct result_writer *writer, const Result__Status *status);
