// Chooses the machine code and the source lines that a result stores, and writes them. The hottest
// functions always get theirs; the rest share a budget that grows with the recording.
#pragma once

#include "naming/state.h"

struct excerpts *excerpts_create(void);
void excerpts_destroy(struct excerpts *excerpts);

// The id of a path, whose exact bytes are kept for opening it.
uint32_t excerpts_file(struct naming *naming, const char *path);

// Begins the list of what would show a location. The next two add to it.
void excerpts_reset_location(struct naming *naming, struct naming_location *location);
void excerpts_add_code(struct naming *naming, struct naming_location *location, uint64_t start,
                       uint32_t size, uint32_t function_id);
// `identity` is NULL for the module's own.
void excerpts_add_line(struct naming *naming, struct naming_location *location,
                       const struct result_function *function, const struct result_line *line,
                       struct identity *identity);

// Asks for what has become hot enough, by the locations' heat.
void excerpts_choose(struct naming *naming, uint64_t samples);

// Writes the answer to ASK_CODE, to ASK_SOURCE, or to ASK_DEBUGINFOD about a source.
void excerpts_take(struct naming *naming, struct job *job);

// Adds lines of text about what was written, and diagnoses of what could not be.
void excerpts_tell(const struct naming *naming, GPtrArray *changes, GPtrArray *diagnoses);

// For resolving: what the result holds already.
void excerpts_keep_code(struct naming *naming, const Result__Code *code);
void excerpts_keep_source(struct naming *naming, const Result__Source *source);
