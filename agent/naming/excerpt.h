// One piece of code or source that a result may store: what the parts of excerpts.h share.
#pragma once

#include "naming/excerpts.h"

// A function's code, or its lines in one file.
struct excerpt {
    uint32_t module_id, function_id;
    uint32_t file_id;    // 0 for code
    uint64_t start, end; // addresses or lines
    uint32_t number;
    struct identity *identity;
    GBytes *known_code;
    uint32_t asked_function_id; // what its code was last stored for

    uint64_t self, total;
};

// What a path holds for one module. A runtime's module serves all containers, so in those each
// function has its own.
struct source_file {
    uint32_t file_id, module_id, function_id;
    GHashTable *blocks; // asked for or stored
    bool is_described, has_text, is_missing, asked_debuginfod;
    char *download;
    bool had_text, is_doubted; // in the result that is being resolved
};

struct excerpts {
    GPtrArray *all;
    GHashTable *by_key;
    GArray *of_locations; // numbers in `all`
    GHashTable *paths;    // by file id
    GHashTable *files;    // a set of struct source_file
    uint64_t spent;
    unsigned codes_written, files_written;
    GPtrArray *first_troubles; // diagnoses of the hottest sources
};

GHashTable *source_files_new(void);

static inline bool afford(struct excerpts *excerpts, uint64_t bytes, uint64_t budget)
{
    if (excerpts->spent + bytes > budget)
        return false;
    excerpts->spent += bytes;
    return true;
}

// Each asks for what is not stored yet, if all that is spent then stays within `budget`.
void excerpt_ask_code(struct naming *naming, struct excerpt *excerpt, uint64_t budget);
void excerpt_ask_source(struct naming *naming, const struct excerpt *excerpt, uint64_t budget);

void excerpt_take_code(struct naming *naming, const struct excerpt *excerpt, struct job *job);
void excerpt_take_source(struct naming *naming, const struct excerpt *excerpt, struct job *job);
