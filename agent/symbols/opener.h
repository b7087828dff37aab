// How the code that reads binaries gets at files. It can open none itself: it names a place, and
// the broker (symbols/broker.h) decides whose rights and whose root apply.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum place {
    PLACE_BINARY,         // the module's own file
    PLACE_DOWNLOAD,       // what debuginfod gave; a path names a source file
    PLACE_TARGET,         // a path as the target sees it
    PLACE_SYSTEM_DEBUG,   // a path below our own SYSTEM_DEBUG_FOLDER
    PLACE_SYMBOL_FOLDERS, // of the files below --symbols that end in the path, the one at `number`
    PLACE_SOURCE_FOLDERS, // a source's path below --sources, of which `number` parts must match
};

struct file_request {
    enum place place;
    const char *path;
    uint32_t number;
    // Who owns the file that named this path. It is read with no more than their rights.
    uid_t author_uid;
    gid_t author_gid;
};

struct opener {
    // A descriptor of a regular file, or -1 with errno; ERANGE when `number` is past the last.
    // `found_path` is set to where it looked, if anywhere.
    int (*open)(struct opener *opener, const struct file_request *request, char **found_path);
    // Kept by debug_search.c: the ELF files below --symbols.
    GArray *symbol_files;
};
