// Options are table rows that point into a plain struct. The command line, HTTP, --help, the manual
// and shell completion all read the same rows, so they cannot drift apart.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "diagnose/error.h"

// Each names the C type of its field. A field that is not given keeps what it held.
enum option_type {
    OPTION_FLAG,     // bool
    OPTION_TEXT,     // char *
    OPTION_PATH,     // char *
    OPTION_CHOICE,   // int or an enum: an index into `choices`, in any letter case
    OPTION_COUNT,    // uint64_t
    OPTION_NUMBER,   // double, not negative
    OPTION_DURATION, // uint64_t, nanoseconds
    OPTION_SIZE,     // uint64_t, bytes
    OPTION_RATE,     // uint64_t, hertz
    OPTION_TEXTS,    // GPtrArray of char *, NULL until given; one for each use
    OPTION_LIST,     // the same, but each use is also split at commas
    OPTION_IDS,      // GArray of uint32_t, NULL until given; split at commas
};

// A table ends with an empty row.
struct option_spec {
    const char *name;
    char letter;
    enum option_type type;
    size_t offset;
    const char *value_name;
    const char *help;           // NULL hides the option
    const char *const *choices; // ends with NULL
    bool positive;              // 0 is refused
    bool remote;                // may be given over HTTP
};

// A table and the struct that it fills. A list of sets ends with an empty one.
struct option_set {
    const struct option_spec *table;
    void *values;
};

// NULL if there is none. `_` and `-` are alike.
const struct option_spec *options_find(const struct option_spec *table, const char *name);

// The error for a name that no table of `sets` holds, with the nearest one that does.
struct error *options_unknown(const struct option_set *sets, const char *name);

// `text` is NULL for a flag given bare.
struct error *option_assign(const struct option_spec *spec, void *values, const char *text);

// Parses from argv[1] on, and gives the words that are not options. With `ends_at_word`, all from
// the first such word on is left alone, as a command to launch must be.
struct error *options_parse(const struct option_set *sets, int argc, char **argv, bool ends_at_word,
                            GStrv *words);

// Frees the fields that the table's rows own.
void options_clear(const struct option_spec *table, void *values);

void options_print_help(const struct option_spec *table, FILE *out);
