// The samples that a query's filters leave, and their sums. Every view and export starts here.
// A selection borrows its profile and query, and ends before the profile is updated.
#pragma once

#include "options/query.h"
#include "profile/profile.h"

struct sum {
    uint64_t value; // nanoseconds, or events where the selection is not `timed`
    uint64_t samples;
    uint64_t events; // of waits: how many
    uint64_t class_ns[TIME_CLASS_COUNT];
};

static inline void sum_add(struct sum *sum, const struct sum *more)
{
    sum->value += more->value;
    sum->samples += more->samples;
    sum->events += more->events;
    for (int i = 0; i < TIME_CLASS_COUNT; i++)
        sum->class_ns[i] += more->class_ns[i];
}

static inline void sum_subtract(struct sum *sum, const struct sum *less)
{
    sum->value -= less->value;
    sum->samples -= less->samples;
    sum->events -= less->events;
    for (int i = 0; i < TIME_CLASS_COUNT; i++)
        sum->class_ns[i] -= less->class_ns[i];
}

struct keyed_sum {
    uint32_t key; // a stack, a thread or a CPU
    struct sum sum;
};

struct selection {
    struct profile *profile;
    const struct query *query;
    unsigned flags;
    enum metric metric;
    uint32_t event; // the one shown; under METRIC_WAIT, 0
    bool timed;
    uint64_t from_ns; // `since` and `until` are in these
    uint64_t to_ns;   // UINT64_MAX for no end
    struct selection_state *state;
};

enum selection_flags {
    // `function`, `module`, `file` and `line` name the view's subject, and drop no samples.
    SELECT_SUBJECT = 1,
    // `search` picks the view's rows, and drops no samples.
    SELECT_SEARCH_ROWS = 2,
};

// Fails for a query that makes no sense, such as an event that is not in the result.
struct error *selection_create(struct profile *profile, const struct query *query, unsigned flags,
                               struct selection **out);
// The same filters on another event, or with METRIC_WAIT (and event 0) on the waits.
struct selection *selection_like(const struct selection *selection, enum metric metric,
                                 uint32_t event);
void selection_destroy(struct selection *selection); // accepts NULL
typedef struct selection selection_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(selection_guard, selection_destroy)
#define AUTO_SELECTION g_autoptr(selection_guard)

enum dimension { BY_STACK, BY_THREAD, BY_CPU, DIMENSION_COUNT };

// The part of a selection with the stacks, threads or CPUs that `keeps` picks. Only its sums and
// walks are narrower, and not a selection_like() of it.
struct selection *selection_narrowed(const struct selection *selection, enum dimension dimension,
                                     bool (*keeps)(uint32_t key, void *context), void *context);

// struct keyed_sum for each key that has samples, owned by the selection.
const GArray *selection_sums(struct selection *selection, enum dimension dimension);
const struct sum *selection_total(struct selection *selection);

// Whether `pid` and `tid` let the thread through.
bool selection_has_thread(const struct selection *selection, uint32_t thread);

// The same, and it is the `latest` entry of a thread that lived during the selected time.
bool selection_has_living_thread(const struct selection *selection, uint32_t thread);

// Whether no filter narrows it.
bool selection_is_whole(const struct selection *selection);

// Samples by the state of their stacks. Those with no user stack are in neither.
struct stack_census {
    uint64_t whole;
    uint64_t truncated;
};

struct stack_census selection_census(struct selection *selection);

// Whether anything but time and threads narrows it.
bool selection_filters_rows(const struct selection *selection);

// A sample or a wait. The time and weight of a wait are cut to the selected range.
struct sample {
    const struct series *series;
    size_t row;
    uint64_t time_ns;
    uint64_t duration_ns; // 0 for a sample
    uint32_t thread;
    uint32_t cpu;
    uint32_t stack; // after `fold-system`
    enum time_class time_class;
    uint64_t value;
    struct weight weight;
};

// Visits each selected row in file order; under METRIC_WALL, the samples and then the waits.
void selection_walk(struct selection *selection,
                    void (*visit)(const struct sample *sample, void *context), void *context);

struct frame {
    uint32_t function;
    uint32_t file;
    uint32_t line;
    uint32_t location;
    bool inlined; // into the frame before it
};

// Level 0 is the innermost of a location's inline chain.
static inline struct frame profile_frame(const struct profile *profile, uint32_t location,
                                         uint32_t level)
{
    const struct profile_location *place = &profile->locations.at[location];
    const struct profile_line *line = &profile->lines.at[place->first_line + level];
    return (struct frame){line->function, line->file, line->line, location,
                          level + 1 < place->depth};
}

// The innermost level that `fold-inlined` leaves.
static inline uint32_t selection_innermost(const struct selection *selection, uint32_t location)
{
    return selection->query->fold_inlined ? selection->profile->locations.at[location].depth - 1
                                          : 0;
}

// Replaces the struct frame in `frames` by the stack's, the root first, minding `fold-inlined`.
void selection_frames(const struct selection *selection, uint32_t stack, GArray *frames);

// The function that `function`, `module` and `file` name; of several, the one with most time.
// 0 if there is none.
uint32_t selection_subject(struct selection *selection);

// Self and total for anything that frames can be grouped by. A stack that has a key many times, as
// in recursion, counts once in its total.
struct tally_row {
    uint64_t key;
    struct frame frame; // the first that gave the key
    struct sum self;
    uint64_t total;
    uint64_t total_samples;
};

#define TALLY_SKIP UINT64_MAX
// Called once for each frame of each location in use. `self` goes to the innermost frame of a
// stack's last location that is not skipped.
typedef uint64_t tally_key(const struct frame *frame, void *context);

// struct tally_row, in no order. A NULL `key` is the function, which is quickest.
GArray *selection_tally(struct selection *selection, tally_key *key, void *context);
