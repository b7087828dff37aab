// Debug files and sources from the debuginfod servers that DEBUGINFOD_URLS names.
#pragma once

#include "binary/binary.h"
#include "symbols/wire.h"

bool download_is_configured(void);

// Puts the path in the user's cache, or "", of a build's source file, or of its debug file if
// `source_path` is "". Waits for the server.
void download_put(const struct build_id *build_id, const char *source_path, GByteArray *answer);
