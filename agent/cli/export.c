#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "export/export.h"
#include "host/invoker.h"
#include "result/file.h"
#include "views/render.h"

struct export_options {
    int format; // negative until given
    char *output;
};

static const struct option_spec export_table[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct export_options, format), "FORMAT",
     "default: by the output's name, else folded", export_format_names},
    {"output", 'o', OPTION_PATH, offsetof(struct export_options, output), "FILE",
     "where it goes (default: standard output)"},
    {0},
};

extern const struct command export_command;

static struct error *choose_format(const struct export_options *options,
                                   const struct export_format **format)
{
    if (options->format >= 0)
        return export_find(export_format_names[options->format], format);
    *format = options->output ? export_for_path(options->output) : NULL;
    return *format ? NULL : export_find(NULL, format);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static struct error *open_output(const char *path, const char *result_path,
                                 const struct export_format *format, FILE **out)
{
    if (!path || g_str_equal(path, "-")) {
        if (format->is_binary && isatty(STDOUT_FILENO))
            return error_with_fix(error_new(CODE_USAGE, NULL, "%s is not text", format->name),
                                  "name a file: -o profile%s", format->suffix);
        *out = stdout;
        return NULL;
    }
    if (g_str_has_suffix(path, RESULT_SUFFIX) || (result_path && is_same_file(path, result_path)))
        return error_with_fix(error_new(CODE_USAGE, NULL, "%s is a result's name", path),
                              "choose another, such as profile%s", format->suffix);
    // As private as the result, whose names and source text it holds.
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        invoker_give(fd);
    else if (errno == EEXIST)
        fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    *out = fd < 0 ? NULL : fdopen(fd, "w");
    return *out ? NULL
                : error_new(CODE_IO, "choose a place that you can write to with -o",
                            "cannot create %s: %m", path);
}

static struct error *close_output(FILE *out)
{
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return error_new(CODE_IO, "free some space, or write elsewhere with -o",
                         "the export is incomplete: %m");
    return NULL;
}

// Few formats have a place for them, so what makes the export empty or doubtful is said here.
static void print_diagnoses(struct selection *selection)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    views_diagnose(selection, diagnoses);
    for (unsigned i = diagnoses->len; selection_total(selection)->value && i-- > 0;)
        if (((struct diagnosis *)diagnoses->pdata[i])->severity == SEVERITY_INFO)
            g_ptr_array_remove_index(diagnoses, i);
    g_autoptr(json_t) list = diagnoses_to_json(diagnoses);
    g_autoptr(GString) text = g_string_new(NULL);
    render_diagnoses(list, 0, text);
    fputs(text->str, stderr);
}

// The output is opened only once all has come, so that a refusal leaves an earlier file as it was.
static struct error *export_remote(const struct remote *remote, const char *given,
                                   const char *output, const struct export_format *format,
                                   const struct query *query)
{
    g_autofree char *content = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&content, &size), *out = NULL;
    struct error *error = remote_export(remote, given, format->name, query, memory);
    fclose(memory);
    TRY(error);
    TRY(open_output(output, NULL, format, &out));
    fwrite(content, 1, size, out);
    return close_output(out);
}

static struct error *export_result(const struct remote *remote, const char *given,
                                   const struct export_options *options, const struct query *query)
{
    const struct export_format *format = NULL;
    TRY(choose_format(options, &format));
    if (remote->url)
        return export_remote(remote, given, options->output, format, query);
    g_autofree char *path = NULL;
    TRY(result_locate(given, &path));
    AUTO_PROFILE profile = NULL;
    TRY(profile_open(path, &profile));
    AUTO_SELECTION selection = NULL;
    TRY(export_select(format, profile, query, &selection));

    FILE *out = NULL;
    TRY(open_output(options->output, path, format, &out));
    format->write(selection, out);
    TRY(close_output(out));
    print_diagnoses(selection);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct export_options options = {.format = -1};
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    AUTO_REMOTE struct remote remote = {0};
    const struct option_set sets[] = {{export_table, &options},
                                      {query_filter_table, &query},
                                      {remote_option_table, &remote},
                                      {0}};
    g_auto(GStrv) words = NULL;
    struct error *error = command_parse(&export_command, sets, argc, argv, &words);
    if (!error && g_strv_length(words) > 1)
        error = error_new(CODE_USAGE, "name one result, and the output with -o",
                          "'%s' is one word too many", words[1]);
    if (!error)
        error = export_result(&remote, words[0], &options, &query);
    options_clear(export_table, &options);
    return command_finish(error);
}

const struct command export_command = {
    .name = "export",
    .arguments = "[RESULT] [OPTION]...",
    .summary = "Write a result for another tool, or as one HTML page",
    .option_tables = (const struct option_spec *const[]){export_table, query_filter_table,
                                                         remote_option_table, NULL},
    .run = run,
};
