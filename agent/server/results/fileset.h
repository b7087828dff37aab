// The files behind a result's id at one moment: one file in the results folder, or the segments
// that cover a range of the continuous recording. This is the only way from a request to a path.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"

struct fileset {
    char *id;
    GPtrArray *paths; // oldest first
    int fd;           // of the last file
    uint64_t bytes;
    bool live;
    double gap_s;      // for how long, between its files, nothing was recorded
    GString *identity; // the same for as long as nothing happens but that the last file grows
    GString *growth;   // how far it has
};

struct fileset *fileset_create(const char *id);
void fileset_free(struct fileset *files); // accepts NULL
typedef struct fileset fileset_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fileset_guard, fileset_free)
#define AUTO_FILESET g_autoptr(fileset_guard)

// Adds a regular file. Links are not followed.
struct error *fileset_add(struct fileset *files, const char *path);

// How a file stands, for one who can do without the reason: if it cannot be opened, the set is
// empty.
struct fileset *fileset_peek(const char *path);

// Refuses an id that could name anything but a result in the folder.
struct error *fileset_check_id(const char *id);

struct error *fileset_find(const char *folder, const char *id, struct fileset **out);

// Changes whenever the files do.
char *fileset_version(const struct fileset *files);
