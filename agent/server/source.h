// The files behind a result's id at one moment: one file in the results folder, or the segments
// that cover a range of the continuous recording. This is the only way from a request to a path.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"

struct source {
    char *id;
    GPtrArray *paths; // oldest first
    int fd;           // of the last file
    uint64_t bytes;
    bool live;
    GString *identity; // the same for as long as nothing happens but that the last file grows
    GString *growth;   // how far it has
};

struct source *source_create(const char *id);
void source_free(struct source *source); // accepts NULL
typedef struct source source_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_guard, source_free)
#define AUTO_SOURCE g_autoptr(source_guard)

// Adds a regular file. Links are not followed.
struct error *source_add(struct source *source, const char *path);

// Refuses an id that could name anything but a result in the folder.
struct error *source_check_id(const char *id);

struct error *source_find(const char *folder, const char *id, struct source **out);

// Changes whenever the files do.
char *source_version(const struct source *source);
