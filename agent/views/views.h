// Views answer a query on a profile with JSON (proto/views.schema.json). Text and CSV are made from
// that JSON, so the three cannot disagree. A new view is a file and a row in views.c.
#pragma once

#include "diagnose/diagnosis.h"
#include "profile/selection.h"

enum view_format { VIEW_FORMAT_TEXT, VIEW_FORMAT_JSON, VIEW_FORMAT_CSV };

// By enum view_format, ending with NULL.
extern const char *const view_format_names[];

enum cell_kind {
    CELL_TEXT,  // shortened if the table is too wide
    CELL_TREE,  // the same, indented by the row's `depth`
    CELL_ID,    // a whole number as it is
    CELL_COUNT, // a whole number with separators
    CELL_SECONDS,
    CELL_VALUE, // seconds or a count, by the reply's `unit`
    CELL_SHARE,
    CELL_BYTES,
    CELL_NUMBER,
};

// A column of a text table, left out if no row has a value for it. A list ends with an empty one.
struct column {
    const char *key; // `a.*` is a column for each field of the object `a`
    const char *title;
    enum cell_kind kind;
    bool optional; // left out when it is all zeros, or the table is too wide
};

struct view {
    const char *name;
    const char *summary;
    unsigned selection_flags;
    // Makes sense without samples, so that their absence is not held against it.
    bool needs_no_samples;
    // Spares it the sums by stack that diagnoses of stacks and symbols take.
    bool shows_no_code;
    // Adds its fields to `reply`, and its own diagnoses. Those of the whole recording, and why the
    // selection is empty if it is, are added for it.
    struct error *(*run)(struct selection *selection, json_t *reply, GPtrArray *diagnoses);
    // Text is a table of the reply's `rows` in these columns, unless there is a `print`.
    // CSV is every field of `rows`, or of those that `csv_rows` makes.
    const struct column *columns;
    void (*print)(const json_t *reply, unsigned width, GString *out);
    json_t *(*csv_rows)(const json_t *reply);
};

// For json_dump: 0.1 is written as that, and not with the 17 digits of its double.
#define VIEW_JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

extern const struct view summary_view;

// Ends with NULL.
const struct view *const *views_all(void);

// NULL finds the summary.
struct error *view_find(const char *name, const struct view **out);

struct error *view_run(const struct view *view, struct profile *profile, const struct query *query,
                       json_t **reply);

// Text fits `width` columns, or is left whole for 0, and ends with the diagnoses.
GString *view_render(const struct view *view, const json_t *reply, enum view_format format,
                     unsigned width);

// The diagnoses that a view of this selection would carry, for exports and diffs.
void views_diagnose(struct selection *selection, GPtrArray *diagnoses);

// `state`, `elapsed_s`, `paused_s`, `samples`, `lost_samples`, `bytes`, `data_limit_bytes`,
// `percent` where known, `top` (five hotspots) and `diagnostics`.
json_t *views_progress(struct profile *profile);

// One row of a list of results, read without loading samples. A file that cannot be read has the
// state "unreadable" and an `error`.
json_t *views_list_row(const char *path);

// {"rows", "diagnostics"} for a folder's results, the newest first. `list_view` renders it.
struct error *views_list(const char *folder, json_t **reply);
extern const struct view list_view;
