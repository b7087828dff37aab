// The files that a command will map, found before it runs so that no call comes before its probe.
#pragma once

#include "record/recording.h"

// The paths of the command's program and of any that its arguments name, which a wrapper such as
// `sh -c` or `taskset` will run.
GPtrArray *calls_programs_of_launch(const struct launch_settings *settings);

// Adds to `paths` the libraries that an ELF file names, where the loader should find them.
// `library_path` is LD_LIBRARY_PATH, or NULL.
void calls_add_libraries(int fd, const char *path, const char *library_path, GPtrArray *paths);

// The programs and the libraries that the loader should find for them, as struct binary held by
// the array. One that is missed here is still noticed when it is mapped.
GPtrArray *calls_files_of_launch(struct recording *recording, const GPtrArray *programs,
                                 const char *library_path);
