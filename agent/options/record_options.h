// What to record, as `hotline record` and POST /api/v1/results take it.
#pragma once

#include <stdint.h>

#include "options/options.h"

enum capture_choice { CAPTURE_AUTO, CAPTURE_BPF, CAPTURE_PERF };
enum runtime_choice { RUNTIME_AUTO, RUNTIME_NATIVE };

// Numbers are 0, and pointers NULL, where an option was not given.
struct record_options {
    // The target: exactly one of these.
    GStrv command;
    GArray *pids;
    char *name;
    char *cgroup;
    char *container;
    bool system;

    char *analysis;
    GPtrArray *events; // each use of -e, whole: commas may be part of an event
    uint64_t rate_hz;
    uint64_t interval_ns;
    enum capture_choice capture;
    enum runtime_choice runtime;
    GPtrArray *count_calls;

    uint64_t duration_ns;
    bool start_paused;
    uint64_t resume_after_ns;
    uint64_t data_limit_bytes;

    char *cwd;
    GPtrArray *env;
    char *user;

    GPtrArray *symbol_folders;
    GPtrArray *source_folders;
    bool no_sources;
    bool every_module; // report on the binaries that no stack passes through, too

    char *output;
    bool quiet;
    // Gets one line of JSON and is closed: {"started": true} once the result exists and sampling
    // has begun, or the error that prevented it.
    uint64_t notify_fd;
};

#define RECORD_OPTIONS_INIT           \
    {                                 \
        .data_limit_bytes = 500000000 \
    }

extern const struct option_spec record_option_table[];

// Refuses options that contradict each other.
struct error *record_options_check(const struct record_options *options);

// The time between two samples that was asked for, or the default.
uint64_t record_options_interval_ns(const struct record_options *options);

void record_options_clear(struct record_options *options);
