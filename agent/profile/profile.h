// A result in memory: its definitions as arrays, its samples as columns, and its other records as
// they were stored. Only profile/ changes these structs.
//
// Every id in a profile, those inside records too, is a valid index into its array, whatever the
// file held; entry 0 stands for "none". No text is NULL. Times are nanoseconds since the start.
// Pointers last until the next profile_update(), ids as long as the profile.
//
// One thread uses a profile at a time, even to read: queries build indexes as they need them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"
#include "profile/series.h"
#include "result.pb-c.h"

enum profile_state { PROFILE_RECORDING, PROFILE_PAUSED, PROFILE_FINISHED, PROFILE_INTERRUPTED };

enum code_kind { KIND_USER, KIND_SYSTEM, KIND_KERNEL, KIND_JIT, KIND_INTERPRETED, KIND_UNKNOWN };

// By their enums.
extern const char *const profile_state_names[];
extern const char *const code_kind_names[];

struct profile_module {
    const char *name;
    const char *path;
    const char *build_id; // in hexadecimal
    Result__ModuleKind kind;
    enum code_kind code_kind;
    uint32_t unnamed_function; // "[MODULE]", which stands in for locations not named yet
    uint32_t unnamed_line;
};

struct profile_function {
    const char *name;
    const char *full_name;
    uint32_t module;
    uint32_t file;
    uint32_t line;
};

struct profile_line {
    uint32_t function;
    uint32_t file;
    uint32_t line;
};

#define LONGEST_INLINE_CHAIN 256

// Its inline chain is `depth` entries of profile.lines, at least one, the innermost first.
struct profile_location {
    uint64_t address;
    uint32_t module;
    uint32_t first_line;
    uint32_t depth;
};

// A parent's id is below its child's. Stack 0 is the root and no frame; the next three have
// functions of their own, "[truncated]", "[no user stack]" and "[unknown]".
struct profile_stack {
    uint32_t parent;
    uint32_t location;
};
enum { PROFILE_STACK_TRUNCATED = 1, PROFILE_STACK_NO_USER, PROFILE_STACK_UNKNOWN };

struct profile_thread {
    const char *name;
    const char *process_name;
    uint32_t pid;
    uint32_t tid;
    uint64_t start_ns;
    uint64_t end_ns; // 0 while it lives
    // An exec begins a new entry. Of all that one thread has: the last, and when the first began.
    uint32_t latest;
    uint64_t born_ns;
};

struct profile_event {
    const char *name;
    const char *role;
    uint64_t period;
    bool sampled;
    bool measures_time;
    bool hardware;
    bool counted;
    struct series *samples;
};

struct profile_wait_object {
    const char *kind;
    const char *name;
    uint32_t pid;
    uint64_t address;
};

struct profile_task {
    const char *name; // equal names are one pointer
    uint32_t thread;
    uint64_t start_ns;
    uint64_t end_ns;
};

struct profile {
    char *id;
    char *path;
    enum profile_state state;
    const Result__Recording *recording; // never NULL, nor is its platform; use `events` below
    Result__Status status;
    uint64_t elapsed_ns; // by the wall clock while it is recorded
    uint64_t paused_ns;
    uint64_t file_bytes;
    uint64_t generation;         // rises with every change
    uint64_t symbols_generation; // rises when the meaning of a location or stack changes

    TABLE(struct profile_module) modules;
    TABLE(const char *) files;
    TABLE(struct profile_function) functions;
    TABLE(struct profile_line) lines;
    TABLE(struct profile_location) locations;
    TABLE(struct profile_stack) stacks;
    TABLE(struct profile_thread) threads;
    TABLE(struct profile_event) events;
    TABLE(struct profile_wait_object) wait_objects;
    TABLE(struct profile_task) tasks; // has no entry for "none"
    struct series *waits;
    uint32_t time_event; // the first event that measures time, or 0

    // What could not be read.
    uint64_t damaged_bytes;
    uint64_t damaged_frames;
    uint64_t cut_bytes; // an unfinished frame at the end

    struct utilisation *utilisation; // belongs to profile/utilisation.c
    struct profile_store *store;
};

struct error *profile_open(const char *path, struct profile **out);

// Several results as one, given oldest first, on the clock of the first. The last may be growing.
// It fails, now or in an update, rather than take more memory than the limit; 0 is the machine's.
struct error *profile_open_within(const char *id, const char *const *paths, size_t count,
                                  uint64_t limit_bytes, struct profile **out);

void profile_destroy(struct profile *profile); // accepts NULL
typedef struct profile profile_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_guard, profile_destroy)
#define AUTO_PROFILE g_autoptr(profile_guard)

// Reads what the file has gained, and refreshes the state and the elapsed time.
struct error *profile_update(struct profile *profile);

// Asks the recorder for frames more often, or no longer.
void profile_follow(struct profile *profile, bool following);

size_t profile_memory_bytes(const struct profile *profile);

// Whether waits were looked for, even if there were none.
bool profile_has_waits(const struct profile *profile);

// How a result's state and elapsed time follow from its last records.
enum profile_state profile_state_of(const Result__Status *status, bool being_recorded);
uint64_t profile_elapsed_of(const Result__Recording *recording, const Result__Status *status,
                            enum profile_state state);

// The messages of one type in file order, such as Result__Source for &result__source__descriptor.
// Of those with one key only the last is here, and parallel columns have one length. Types that
// have an array above, and samples and waits, are not kept.
const GPtrArray *profile_records(const struct profile *profile,
                                 const ProtobufCMessageDescriptor *type);

static inline const struct profile_location *profile_location_of(const struct profile *profile,
                                                                 uint32_t stack)
{
    return &profile->locations.at[profile->stacks.at[stack].location];
}

// The innermost function of the stack's last frame.
static inline const struct profile_line *profile_leaf(const struct profile *profile, uint32_t stack)
{
    return &profile->lines.at[profile_location_of(profile, stack)->first_line];
}

// The stack up to its last frame outside system libraries, the kernel and the interpreter that
// runs it, or all of it if there is no such frame.
uint32_t profile_user_stack(struct profile *profile, uint32_t stack);
