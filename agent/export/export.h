// Writes the samples that a query selects in another tool's format. A new format is a file and a
// row in export.c.
//
// All that can be refused is refused by export_select(), before anything is opened or sent.
#pragma once

#include <stdio.h>

#include "profile/selection.h"

struct export_format {
    const char *name;
    const char *summary;
    const char *suffix; // of a file's name
    const char *media_type;
    bool is_binary;
    bool needs_time;
    // The caller checks the stream for errors.
    void (*write)(struct selection *selection, FILE *out);
};

// The first is the default. Ends with an empty row.
extern const struct export_format export_formats[];

// In the order of the table, ending with NULL.
extern const char *const export_format_names[];

// In any letter case. NULL finds the default.
struct error *export_find(const char *name, const struct export_format **out);

// The format that a file's name suggests, or NULL.
const struct export_format *export_for_path(const char *path);

// The query takes the options of query_filter_table.
struct error *export_select(const struct export_format *format, struct profile *profile,
                            const struct query *query, struct selection **out);
