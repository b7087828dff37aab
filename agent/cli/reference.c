#include "cli/reference.h"

#include "events/analysis.h"
#include "views/views.h"

GPtrArray *reference_commands(void)
{
    GPtrArray *shown = g_ptr_array_new();
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            g_ptr_array_add(shown, (void *)*command);
    return shown;
}

GPtrArray *reference_options(const struct command *command)
{
    GPtrArray *shown = g_ptr_array_new();
    for (const struct option_spec *const *table = command->option_tables; table && *table; table++)
        for (const struct option_spec *option = *table; option->name; option++)
            if (option->help)
                g_ptr_array_add(shown, (void *)option);
    return shown;
}

char *reference_choices(const struct option_spec *option, const char *separator)
{
    if (option->choices)
        return g_strjoinv(separator, (char **)option->choices);
    // These two are looked up in tables of their own.
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    if (g_str_equal(option->name, "analysis"))
        for (const struct analysis *analysis = analyses; analysis->name; analysis++)
            g_ptr_array_add(names, (void *)analysis->name);
    if (g_str_equal(option->name, "view"))
        for (const struct view *const *view = views_all(); *view; view++)
            g_ptr_array_add(names, (void *)(*view)->name);
    return names->len ? g_strjoinv(separator, (char **)names->pdata) : NULL;
}

static int run(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } forms[] = {{"man", reference_print_manual},
                 {"markdown", reference_print_markdown},
                 {"bash", reference_print_bash},
                 {"zsh", reference_print_zsh}};
    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(forms); i++)
        if (g_str_equal(argv[1], forms[i].name)) {
            forms[i].print();
            return fclose(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    return command_finish(error_new(CODE_USAGE, "run: hotline reference man|markdown|bash|zsh",
                                    "the form to print is missing or unknown"));
}

const struct command reference_command = {.name = "reference", .arguments = "FORM", .run = run};
