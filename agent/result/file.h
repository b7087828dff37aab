// Results as files: their names, how a new one is made, and who is using one.
//
// Two locks tell a file's users about each other. Each belongs to an open file description, so it
// ends with its holder however that dies, and it is kept by a child that inherits the descriptor.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"

// Raised only by a change that an older reader would get wrong.
#define RESULT_FORMAT_VERSION 1
// The most that one frame holds once decompressed. Every frame states its size and has a checksum.
#define RESULT_FRAME_LIMIT (64U << 20)
#define RESULT_SUFFIX ".hotline"

// The file's name without its folder and suffix.
char *result_id(const char *path);

// Whether `id` can name a result in a folder: UTF-8 with no slash or control character, not hidden,
// and short enough for a file name.
bool result_id_is_valid(const char *id);

// FOLDER/ID.hotline; a NULL folder is the current one.
char *result_path(const char *folder, const char *id);

// RESULT as people give it: a path, an id, or NULL for the newest in the current folder.
struct error *result_locate(const char *given, char **path);

struct result_entry {
    char *id;
    char *path;
    uint64_t bytes;
    int64_t modified_unix_ns;
};

// A folder's results as struct result_entry, the most recently written first. Links are left out.
struct error *result_list(const char *folder, GPtrArray **entries);

// Makes a file that only its owner can read, holding the recorder's lock, and never overwrites one.
// "-" is standard output.
struct error *result_create(const char *path, int *fd);

// The same, under the next free name in `folder`: r000hs.hotline for the tag "hs".
struct error *result_create_numbered(const char *folder, const char *tag, char **path, int *fd);

// Opens a result that nobody is recording, to read it and add to its end, with the recorder's lock.
struct error *result_open_to_append(const char *path, int *fd);

// Whether another holds the recorder's lock. Ask before reading the file's end: a result whose last
// status is not FINISHED after the answer was "no" is interrupted.
bool result_is_being_recorded(int fd);

// Takes or drops a follower's lock on a descriptor that is open for reading.
void result_follow(int fd, bool following);

// For the recorder, which writes frames more often while someone follows.
bool result_is_followed(int fd);
