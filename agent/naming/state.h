// What the parts of naming/ share.
#pragma once

#include "naming/naming.h"
#include "symbols/symbolizer.h"

struct naming_location {
    uint32_t module_id;
    uint32_t first_excerpt, excerpt_count; // in excerpts->of_locations
    uint32_t meaning;                      // a hash of its chain
    uint64_t address;
    uint64_t self, total; // samples, as of the last heat_spread()
};

struct module_state {
    struct module_description description;
    Result__ModuleKind kind;
    struct binary *binary;
    struct identity *identity;
    uid_t target_uid;
    struct module_files files;
    char *download;

    GArray *location_ids;
    // How many of those have a name, and how many have their lines too.
    uint32_t named, detailed;
    uint64_t lines_asked_ns;
    bool is_due; // it is in naming->due
    bool is_asking[LANE_COUNT];

    bool has_report;
    enum symbol_level level;
    bool has_binary, has_lines, lines_are_costly;
    enum package_search package_search;
    unsigned names_failures, details_failures;
    GBytes *heard_report;  // as the worker gave it
    GBytes *stored_report; // as the result has it

    // When resolving: what the result has already, and what came of the search.
    enum symbol_level earlier_level;
    bool is_left_alone;
    uint32_t renamed;
    GPtrArray *diagnoses;
};

struct naming {
    struct result_writer *writer;
    struct symbolizer *symbolizer;
    bool no_sources, is_resolving;
    uint64_t data_limit_bytes;

    GPtrArray *modules; // by id; NULL where none was told
    GPtrArray *due;     // the modules that may have something to ask
    GArray *locations;  // struct naming_location, by id
    struct heat *heat;
    struct excerpts *excerpts;

    bool has_news; // since the hottest were last chosen
    uint64_t next_choice_ns;
    bool is_finishing;
};

static inline struct module_state *naming_module_at(const struct naming *naming, uint32_t id)
{
    return id < naming->modules->len ? naming->modules->pdata[id] : NULL;
}

static inline struct naming_location *naming_location_at(const struct naming *naming, uint32_t id)
{
    return &g_array_index(naming->locations, struct naming_location, id);
}

// A worker that dies twice over one module is not given it again.
#define MOST_FAILURES 2

static inline bool naming_reads_lines(const struct module_state *module)
{
    return module->has_lines && module->details_failures < MOST_FAILURES;
}

// questions.c

// Asks what the module needs next, if anything. False once it needs nothing more.
bool naming_advance(struct naming *naming, struct module_state *module);

// Notes that the module may need something.
void naming_make_due(struct naming *naming, struct module_state *module);

// Lets the modules that have proved hot have what is too costly for all, by the locations' heat.
void naming_reward_hot_modules(struct naming *naming, uint64_t samples);

// Acts on the answer to any question that was not waited for.
void naming_take(struct naming *naming, struct job *job);

// answers.c

// Reads the paths and functions of an answer (symbols/protocol.h) and interns them.
struct chain_decoder {
    struct naming *naming;
    struct bytes *answer;
    GArray *file_ids, *functions;
};

struct chain_decoder chain_decoder_init(struct naming *naming, struct bytes *answer);
void chain_decoder_deinit(struct chain_decoder *decoder);
uint32_t chain_take_file(struct chain_decoder *decoder);

// Writes the chains of the job's locations. False if the answer was not whole.
bool naming_take_chains(struct naming *naming, struct module_state *module, struct job *job);

// Writes the report, if it is news, and notes what it says of the module.
void naming_take_report(struct naming *naming, struct module_state *module, struct job *job);

// Notes it as the result's latest report on the module. False if it was that already.
bool naming_remember_report(struct module_state *module, const Result__ModuleReport *report);

// Adds to the module's report. `trouble` follows its path.
void naming_note_trouble(struct naming *naming, struct module_state *module, enum code code,
                         const char *trouble);

void naming_note_foreign_kernel(struct naming *naming, struct module_state *module);

// Gives the locations that have no name yet that of their module.
void naming_name_by_module(struct naming *naming, struct module_state *module);

Result__Diagnosis naming_stored_diagnosis(const struct diagnosis *diagnosis);
