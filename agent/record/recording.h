// One recording: the state that its parts share. recorder.h runs it; collectors (collector.h) read
// it and add to it. Everything here belongs to the recorder's one thread.
#pragma once

#include "capture/capture.h"
#include "options/record_options.h"
#include "record/launch.h"
#include "record/members.h"
#include "record/pipeline.h"
#include "record/target.h"

// What reached the writer, for one event.
struct event_tally {
    uint64_t samples, periods;
};

struct recording {
    const struct record_options *options;
    struct plan *plan;
    struct target target;
    struct launch launch; // its pid is 0 when attached
    bool awaits_exec;     // until then, the launched process is still a copy of us
    struct members *members;
    struct {
        uint64_t reloaded_ns;  // when the members' mappings were last read again, after a loss
        uint64_t next_scan_ns; // for an open target
        unsigned refused_newcomers;
    } intake;

    char *path; // NULL for standard output
    char *uuid;
    int result_fd; // borrowed from the writer
    int control_fd;
    struct result_writer *writer;
    struct pipeline *pipeline;
    struct capture *capture;
    GPtrArray *collectors;
    // Add to it at any time: they are written with the next frame, and the list is emptied.
    GPtrArray *diagnoses;

    // On CLOCK_MONOTONIC. Samples count only from `resumed_ns`, up to `paused_ns` if that is later.
    uint64_t start_ns, resumed_ns, paused_ns;
    bool paused;
    const char *stop_reason; // NULL while it runs
    uint64_t earlier_pauses_ns;
    uint32_t marks;

    struct event_tally tallies[PLAN_MAX_EVENTS]; // by the plan's index
    uint64_t samples;
    struct cpu_time cpu_time; // while unpaused, as of the last frame
};

// Whether something that happened at this moment belongs in the result.
static inline bool recording_covers(const struct recording *recording, uint64_t time_ns)
{
    return recording->resumed_ns && time_ns >= recording->resumed_ns &&
           (!recording->paused || time_ns <= recording->paused_ns) && !recording->awaits_exec;
}

static inline uint64_t recording_paused_ns(const struct recording *recording, uint64_t now_ns)
{
    return recording->earlier_pauses_ns + (recording->paused ? now_ns - recording->paused_ns : 0);
}

static inline uint64_t recording_unpaused_ns(const struct recording *recording, uint64_t now_ns)
{
    return now_ns - recording->start_ns - recording_paused_ns(recording, now_ns);
}
