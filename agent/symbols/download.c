#include "symbols/download.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "host/library.h"

#define DEBUGINFOD_FUNCTIONS(X) \
    X(debuginfod_begin) X(debuginfod_end) X(debuginfod_find_debuginfo) X(debuginfod_find_source)
DEFINE_LIBRARY(debuginfod, DEBUGINFOD_SONAME, DEBUGINFOD_FUNCTIONS)

bool download_is_configured(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && urls[strspn(urls, " ")];
}

void download_put(const struct build_id *build_id, const char *source_path, GByteArray *answer)
{
    // The library would wait a minute and a half for a silent server, three times over.
    setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "5", false);
    setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);
    // Nor is a silent server worth waiting for again.
    static bool is_silent;
    AUTO_ERROR error = debuginfod_load();
    debuginfod_client *client = error || is_silent ? NULL : debuginfod.debuginfod_begin();
    char *path = NULL;
    if (client) {
        AUTO_FD int fd = *source_path
                             ? debuginfod.debuginfod_find_source(client, build_id->bytes,
                                                                 build_id->size, source_path, &path)
                             : debuginfod.debuginfod_find_debuginfo(client, build_id->bytes,
                                                                    build_id->size, &path);
        log_debug("debuginfod: %s", fd < 0 ? g_strerror(-fd) : path);
        is_silent = fd == -ETIME;
        debuginfod.debuginfod_end(client);
    }
    wire_string(answer, path);
    free(path);
}
