// The files that a command will map, found before it runs so that no call comes before its probe.
#pragma once

#include "record/recording.h"

// The executable and the libraries that the loader should find for it, as struct binary held by
// the array. One that is missed here is still noticed when it is mapped.
GPtrArray *calls_files_of_launch(struct recording *recording, const char *executable,
                                 const char *library_path);
