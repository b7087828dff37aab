// The target's threads and their names over time, and the Thread records that the result gets.
// A thread that comes and goes unseen during a pause never reaches the file.
#pragma once

#include "capture/record.h"
#include "result/writer.h"

struct threads;

// `live`: a thread that no record has told of is looked up in /proc.
struct threads *threads_create(struct result_writer *writer, bool live);
void threads_destroy(struct threads *threads);

// Takes note of a fork, exec, rename or exit. `time_ns` counts from the recording's start.
void threads_feed(struct threads *threads, const struct capture_record *record, uint64_t time_ns);

// Learns the threads that a running process has now.
void threads_load(struct threads *threads, pid_t pid, uint64_t time_ns);

// The thread's id in the result, which will then have a record of it.
uint32_t threads_id(struct threads *threads, pid_t pid, pid_t tid);

enum thread_choice { THREADS_NONE, THREADS_WITH_IDS, THREADS_ALL };

// Writes the chosen ones of those that have changed, and forgets those that ended a while ago.
void threads_flush(struct threads *threads, enum thread_choice choice, uint64_t now_ns);
