// The recorder's side of the symbolizer. Questions (symbols/protocol.h) go down lanes, so that slow
// ones hold up only their like. A lane is a thread with a child process, started on first use and
// again after it has crashed or hung. The thread opens the files that the child asks for.
//
// One thread asks and collects.
#pragma once

#include "symbols/broker.h"
#include "symbols/protocol.h"

enum lane {
    LANE_NAMES,
    LANE_DETAILS,
    LANE_KERNEL,     // has no child: see symbols/kernel.h
    LANE_DEBUGINFOD, // its child has the network, and reads no binary
    LANE_COUNT,
};

struct symbolizer;

struct job {
    enum lane lane;
    enum question kind;
    GByteArray *question;
    struct module_files files; // what it borrows must outlive the symbolizer
    // Set by the lane. `answer` has failed if the child gave none.
    GByteArray *received;
    struct bytes answer;
    // The asker's own.
    uint32_t module_id, version;
    uint32_t subject, first, count;
    bool is_about_source;
};

// A job whose question lacks only its arguments.
struct job *job_new(enum lane lane, enum question kind, const struct module_description *module,
                    const struct module_files *files);
void job_free(struct job *job);

// Takes over the broker.
struct symbolizer *symbolizer_create(struct broker *broker);
// Ends the children, and drops the jobs that were not collected. False if a lane hangs on a dead
// file system: it is left behind, and may yet use what its job borrows.
bool symbolizer_destroy(struct symbolizer *symbolizer);

void symbolizer_ask(struct symbolizer *symbolizer, struct job *job);

// Asked and not yet collected.
unsigned symbolizer_open_jobs(const struct symbolizer *symbolizer, enum lane lane);

// A job that is done, or NULL if none is within the time.
struct job *symbolizer_collect(struct symbolizer *symbolizer, uint64_t timeout_ns);
