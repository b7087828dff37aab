#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "cli/report.h"
#include "host/invoker.h"
#include "import/import.h"
#include "result/file.h"

struct request {
    char *output;
    bool quiet;
    struct import_options import;
};

#define FIELD(name) offsetof(struct request, name)

static const struct option_spec import_table[] = {
    {"output", 'o', OPTION_PATH, FIELD(output), "FILE",
     "where the result goes; - for standard output"},
    {"symbols", 0, OPTION_TEXTS, FIELD(import.naming.symbol_folders), "DIR",
     "perf.data: also look for debug files here"},
    {"sources", 0, OPTION_TEXTS, FIELD(import.naming.source_folders), "DIR|OLD=NEW",
     "perf.data: also look for source files here"},
    {"no-sources", 0, OPTION_FLAG, FIELD(import.naming.no_sources), NULL,
     "keep source text out of the result"},
    {"quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "print no closing summary"},
    {0},
};

extern const struct command import_command;

static struct error *open_input(const char *path, int *fd)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_new(CODE_BAD_INPUT, "name a file; with perf, record without --threads",
                         "%s is a folder", path);
    *fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0)
        return error_new(errno == ENOENT ? CODE_NOT_FOUND : CODE_IO,
                         "name a perf.data, pprof or folded file that you can read",
                         "cannot open %s: %m", path);
    return NULL;
}

static struct error *import_file(char **words, const struct request *request)
{
    if (g_strv_length(words) != 1)
        return error_new(CODE_USAGE, "run: hotline import FILE [-o RESULT]",
                         "an import takes one file, not %u", g_strv_length(words));
    TRY(naming_check_options(&request->import.naming));
    AUTO_FD int input = -1;
    TRY(open_input(words[0], &input));
    int output = -1;
    g_autofree char *path = g_strdup(request->output);
    TRY(path ? result_create(path, &output) : result_create_numbered(NULL, "im", &path, &output));

    bool is_file = !g_str_equal(path, "-");
    if (is_file)
        invoker_give(output);

    struct result_writer *writer = result_writer_create(output, 0);
    const char *name = g_str_equal(words[0], "-") ? "standard input" : words[0];
    struct error *error = import_profile(input, name, &request->import, writer);
    result_writer_destroy(writer);
    if (!is_file)
        return error;
    if (error)
        unlink(path);
    else if (!request->quiet)
        report_print_closing(path);
    return error;
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    g_auto(GStrv) words = NULL;
    const struct option_set sets[] = {{import_table, &request}, {0}};
    struct error *error = command_parse(&import_command, sets, argc, argv, &words);
    if (!error)
        error = import_file(words, &request);
    options_clear(import_table, &request);
    return command_finish(error);
}

const struct command import_command = {
    .name = "import",
    .arguments = "FILE [OPTION]...",
    .summary = "Make a result from a perf.data, pprof or folded file",
    .option_tables = (const struct option_spec *const[]){import_table, NULL},
    .run = run,
};
