// What a perf.data says about itself: its events, the machine and the binaries' build ids. The file
// form keeps this before and after its data, and the pipe form in records among the others.
#pragma once

#include <linux/perf_event.h>

#include "base/bytes.h"
#include "binary/binary.h"
#include "diagnose/error.h"
#include "result.pb-c.h"

struct perf_event {
    struct perf_event_attr attr;
    uint32_t id;      // in the result
    const char *name; // NULL unless the file gives one
};

// One of the kernel's instances of an event.
struct perf_stream {
    uint64_t perf_id;
    struct perf_event *event;
    uint64_t last_value; // where a group's leader samples for it
};

struct perf_header {
    GPtrArray *events;     // of struct perf_event
    GHashTable *streams;   // of struct perf_stream, by perf_id
    GHashTable *build_ids; // of struct build_id, by path
    GPtrArray *command;    // of char *
    Result__Platform platform;
    int64_t unix_less_clock_ns; // 0 where unknown
    GStringChunk *texts;
};

void perf_header_init(struct perf_header *header);
void perf_header_deinit(struct perf_header *header);

// An attribute, of the size that it states, and the kernel's ids for it. False if it is malformed
// or one too many.
bool perf_header_add_event(struct perf_header *header, struct bytes attr, struct bytes ids);

// Features that are unknown or malformed are passed over: none is needed to read the samples.
bool perf_header_wants_feature(uint64_t feature);
void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct bytes content);

// Takes a record of perf's own, from its header on, if it belongs here. False as for an event.
bool perf_header_add_record(struct perf_header *header, struct bytes record);

// NULL for an unknown id.
struct perf_stream *perf_header_stream(const struct perf_header *header, uint64_t perf_id);

// Result__Event for each event, with texts that the header owns.
GArray *perf_header_describe_events(struct perf_header *header);

bool perf_event_is_clock(const struct perf_event *event);

// 0 where the kernel varied it.
uint64_t perf_event_period(const struct perf_event *event);
