// Each recording is a child `hotline record`, so that its crash harms nothing else. A thread of its
// own starts and reaps it, and the kernel tells it to finish if the agent dies.
// Threads may share these.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"

struct recorders;
struct recorder;

struct recorder_job {
    const GPtrArray *words; // what follows `hotline record`
    const char *folder;     // where it runs
    const int *output_fd;   // its standard output, if it has one
    char **environment;     // NULL for the agent's own
    bool launches;
    bool exempt; // from the limit on recordings
};

// Recorders get the limit on descriptors that the process has now.
struct recorders *recorders_create(uint64_t limit);

// Refuses new recordings, tells all to finish, and waits until their results are complete.
// Launched commands run on.
void recorders_finish(struct recorders *recorders);

// Recorders that still wait for a launched command keep what they need of it.
void recorders_release(struct recorders *recorders);

// Those that count against the limit.
unsigned recorders_running(struct recorders *recorders);

// Returns once sampling has begun, or with the recorder's own refusal.
struct error *recorders_start(struct recorders *recorders, const struct recorder_job *job,
                              struct recorder **out);

// The result's path; NULL if it goes to standard output.
const char *recorder_path(const struct recorder *recorder);

// Tells it to finish its result.
void recorder_stop(struct recorder *recorder);

// Whether the process ended within this time.
bool recorder_wait(struct recorder *recorder, uint64_t timeout_ns);

// The recording goes on.
void recorder_release(struct recorder *recorder);
typedef struct recorder recorder_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recorder_guard, recorder_release)
#define AUTO_RECORDER g_autoptr(recorder_guard)

// Runs `hotline WORDS` to its end, and gives the JSON that it prints.
struct error *hotline_run_for_json(const char *const *words, json_t **reply);
