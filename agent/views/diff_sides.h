// The two sides of a comparison: which of their functions are the same, and which differences
// between them are more than sampling noise.
#pragma once

#include "views/diff.h"
#include "views/name_tree.h"

enum { BEFORE, AFTER, SIDE_COUNT };

struct amount {
    uint64_t value, samples;
};

struct diff_side {
    struct selection *selection;
    struct amount total;
    double factor;    // turns a value into what is compared
    uint32_t *labels; // by function; the same on both sides for the same function
};

struct diff_function {
    const char *name, *module;
    enum code_kind kind;
};

struct diff_sides {
    struct diff_side of[SIDE_COUNT];
    enum diff_scale scale;
    struct name_tree *tree;
    GArray *functions;   // struct diff_function by label
    GStringChunk *names; // those of `functions` that no profile holds
};

// `profiles` and `queries` have one for each side.
struct error *diff_sides_init(struct diff_sides *sides, struct profile *const *profiles,
                              const struct query *queries, enum diff_scale scale);
void diff_sides_deinit(struct diff_sides *sides);

// After less before, in what is compared. `amounts` has one for each side, here and below.
double diff_change(const struct diff_sides *sides, const struct amount *amounts);

static inline uint64_t diff_samples(const struct amount *amounts)
{
    return amounts[BEFORE].samples + amounts[AFTER].samples;
}

// The more rows are compared at once, the further noise alone carries one of them. So they share
// one chance of a false alarm, each by its part of `samples_compared`, the sum of their
// diff_samples(): a long tail of rare functions then hides no change in a hot one. A row that is
// compared alone passes 0.
bool diff_is_significant(const struct diff_sides *sides, const struct amount *amounts,
                         uint64_t samples_compared);

// Sets `function`, `module` and `kind`.
void diff_set_function(json_t *row, const struct diff_sides *sides, uint32_t label);

// Sets `before`, `after` and `delta`, each also as `_s` and `_share`, `change` and `significant`.
void diff_set_figures(json_t *row, const struct diff_sides *sides, const struct amount *amounts,
                      uint64_t samples_compared);

// Adds the merged tree to the reply.
struct error *diff_flame(struct diff_sides *sides, json_t *reply);
