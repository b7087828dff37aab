// What the recorder asks a worker, and what it is told. A question is its kind (u8), the module's
// description and the arguments below. Before its answer the worker may ask for files.
// Neither side keeps anything that the other could not send again, so a worker can be replaced.
#pragma once

#include "binary/binary.h"
#include "diagnose/diagnosis.h"
#include "symbols/demangle.h"
#include "symbols/wire.h"

enum { WORKER_SOCKET_FD = 3 };

// The first byte of what a worker sends.
enum { WORKER_ANSWERS, WORKER_NEEDS_FILE };

enum question {
    ASK_REPORT,     // u8 enum package_search -> a report
    ASK_NAMES,      // u64 addresses -> a chain for each, from symbols alone
    ASK_LINES,      // u64 addresses -> a report, then a chain for each
    ASK_CODE,       // u64 address, u8 with_lines, blob of known bytes -> see symbols/code.h
    ASK_SOURCE,     // path, u32 first line, u32 last line -> see symbols/source_text.h
    ASK_FUNCTIONS,  // pattern -> name, u64 address and u64 size of each
    ASK_VARIABLE,   // u64 address -> name
    ASK_DEBUGINFOD, // source path, or "" for the debug file -> path in the cache, or ""
};

// How hard a report tries to name the package of a binary.
enum package_search { SEARCH_NO_PACKAGE, SEARCH_LIKELY_PACKAGES, SEARCH_ALL_PACKAGES };

struct module_description {
    uint32_t id;
    uint32_t version; // a higher one makes the worker search again
    const char *name, *path;
    struct build_id build_id;
    enum binary_state state;
    uint64_t written_unix_ns; // of the binary, when it was first sampled
    bool has_file_offsets;    // in place of ELF addresses
    bool asked_debuginfod;
};

void description_put(GByteArray *message, const struct module_description *description);
struct module_description description_take(struct bytes *message); // points into the message

enum symbol_level { LEVEL_NOTHING, LEVEL_BOUNDS, LEVEL_EXPORTS, LEVEL_SYMBOLS, LEVEL_LINES };

// By what a report says.
enum symbol_level symbol_level_of(const char *symbols_from, bool has_lines, bool has_binary);

struct report {
    enum symbol_level level;
    bool has_binary;
    bool lines_are_costly; // they are in a system library's compressed debug file
    bool has_lines;
    const char *symbols_from, *debug_file;
    GPtrArray *looked_in; // of char *
    GPtrArray *diagnoses;
};

void report_put(GByteArray *message, const struct report *report);
struct report report_take(struct bytes *message); // points into the message
void report_clear(struct report *report);

void diagnosis_put(GByteArray *message, const struct diagnosis *diagnosis);
void diagnosis_take(struct bytes *message, GPtrArray *diagnoses);

// One function of an inline chain. Equal names and paths must be the same pointers.
struct chain_link {
    const struct demangled *names;
    const char *defined_in; // NULL if unknown
    uint32_t defined_at;
    const char *path; // NULL if unknown
    uint32_t line;
};

// A chain is the u64 start and u32 size of the function that holds the code, a u8 for whether
// that has a symbol, a u32 depth, and for each link, innermost first: a function, a path and a u32
// line. A path or function is a u32 that counts those of the message from 1. Its first use goes on
// to define it: a path by its text, and a function by its name, full name, path and u32 line.
struct chain_encoder {
    GByteArray *message;
    GHashTable *functions, *paths;
};

struct chain_encoder chain_encoder_init(GByteArray *message);
void chain_encoder_deinit(struct chain_encoder *encoder);
void chain_put_path(struct chain_encoder *encoder, const char *path);
void chain_put(struct chain_encoder *encoder, uint64_t start, uint32_t size, bool has_symbol,
               const struct chain_link *links, size_t depth);
