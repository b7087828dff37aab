#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"

static void print_overview(FILE *out)
{
    fputs("Usage: hotline COMMAND [OPTION]...\n\nA profiler for Linux servers.\n\n", out);
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->summary)
            fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with: hotline record -- ./your-program\n"
          "'hotline COMMAND --help' lists a command's options.\n",
          out);
}

static int run(int argc, char **argv)
{
    const struct command *nearest = NULL;
    unsigned best = UINT_MAX;
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        if (strcmp(command->name, argv[0]) == 0)
            return command->run(argc, argv);
        unsigned distance = text_distance(argv[0], command->name);
        if (command->summary && distance < best) {
            best = distance;
            nearest = command;
        }
    }
    struct error *error = error_new(CODE_USAGE, "'hotline --help' lists the commands",
                                    "unknown command '%s'", argv[0]);
    return command_finish(best <= 2 ? error_with_fix(error, "did you mean '%s'?", nearest->name)
                                    : error);
}

// Otherwise a file that we open could become "standard error". They close again on exec, so a
// launched command still gets them as we did.
static void hold_standard_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

int main(int argc, char **argv)
{
    hold_standard_streams();
    log_init();
    // Started as /proc/self/exe, a child would be called "exe".
    if (argc > 0 && strcmp(argv[0], "hotline") == 0)
        prctl(PR_SET_NAME, argv[0]);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run(2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1])) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("hotline " HOTLINE_VERSION);
        return EXIT_SUCCESS;
    }
    return run(argc - 1, argv + 1);
}
