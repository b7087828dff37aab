#include "naming/resolve.h"
#include "base/text.h"
#include "cli/command.h"
#include "result/file.h"
#include "views/render.h"

#define FIELD(name) offsetof(struct naming_options, name)

static const struct option_spec resolve_table[] = {
    {"symbols", 0, OPTION_TEXTS, FIELD(symbol_folders), "DIR",
     "look for binaries and debug files here, under any name"},
    {"sources", 0, OPTION_TEXTS, FIELD(source_folders), "DIR|OLD=NEW",
     "look for source files here, or below NEW for those compiled below OLD"},
    {"no-sources", 0, OPTION_FLAG, FIELD(no_sources), NULL, "add no source text"},
    {0},
};

extern const struct command resolve_command;

static void print_outcome(const struct resolve_outcome *outcome)
{
    g_autoptr(GString) out = g_string_new(outcome->changes->len ? "" : "Nothing new was found.\n");
    for (unsigned i = 0; i < outcome->changes->len; i++) {
        g_autofree char *line = text_printable(outcome->changes->pdata[i]);
        g_string_append_printf(out, "%s\n", line);
    }
    g_autoptr(json_t) diagnostics = diagnoses_to_json(outcome->diagnoses);
    render_diagnoses(diagnostics, 0, out);
    fputs(out->str, stdout);
}

static struct error *resolve(char **words, const struct naming_options *options)
{
    if (g_strv_length(words) > 1)
        return error_new(CODE_USAGE, "run: hotline resolve RESULT --symbols DIR --sources DIR",
                         "resolve takes one result, and '%s' is a second", words[1]);
    g_autofree char *path = NULL;
    TRY(result_locate(words[0], &path));
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    struct resolve_outcome outcome = {changes, diagnoses};
    TRY(resolve_result(path, options, &outcome));
    print_outcome(&outcome);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct naming_options options = {0};
    g_auto(GStrv) words = NULL;
    const struct option_set sets[] = {{resolve_table, &options}, {0}};
    struct error *error = command_parse(&resolve_command, sets, argc, argv, &words);
    if (!error)
        error = resolve(words, &options);
    options_clear(resolve_table, &options);
    return command_finish(error);
}

const struct command resolve_command = {
    .name = "resolve",
    .arguments = "[RESULT] [OPTION]...",
    .summary = "add symbols and sources to a result, without a new recording",
    .option_tables = (const struct option_spec *const[]){resolve_table, NULL},
    .run = run,
};
