#include <stdlib.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "symbols/protocol.h"
#include "symbols/worker.h"

static int run(int argc, char **argv)
{
    struct stat socket;
    if (argc != 2 || fstat(WORKER_SOCKET_FD, &socket) != 0 || !S_ISSOCK(socket.st_mode))
        return command_finish(error_new(CODE_USAGE,
                                        "to add symbols to a result, use 'hotline resolve'",
                                        "only Hotline itself starts the symbolizer"));
    worker_run(strcmp(argv[1], "debuginfod") == 0);
    return EXIT_SUCCESS;
}

const struct command symbolizer_command = {.name = "symbolizer", .arguments = "ROLE", .run = run};
