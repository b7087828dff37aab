// One text in two markups: roff for the manual, and Markdown for docs/reference.md.
#include "base/version.h"
#include "cli/reference.h"
#include "events/analysis.h"
#include "export/export.h"
#include "views/views.h"

struct markup {
    void (*heading)(const char *title);
    void (*paragraph)(const char *text);
    void (*example)(const char *line);
    void (*begin_list)(const char *kind);
    void (*item)(const char *term, const char *meaning);
};

struct definition {
    const char *term, *meaning;
};

static const struct definition values[] = {
    {"RESULT", "a path, or an id: the file's name without .hotline; left out, the newest one here"},
    {"T", "a duration: 30, 30s, 0.01ms, 5m, 1h or 7d"},
    {"SIZE", "4096, 5M or 5MB in powers of 1000, or 1GiB in powers of 1024"},
    {"HZ", "a rate: 999, 10k or 1kHz"},
    {0},
};

static const struct definition statuses[] = {
    {"0", "success"},
    {"1", "a failure, or a regression that diff --fail-over found"},
    {"2", "bad usage"},
    {"125", "record with a command: a failure of Hotline's own"},
    {"126, 127", "record with a command: it cannot be run, or was not found"},
    {"any other", "record with a command: the command's own status, or 128 plus its signal"},
    {0},
};

static const struct definition environment[] = {
    {"HOTLINE_TOKEN", "the token for serve and for --agent"},
    {"HOTLINE_LOG", "info, debug or trace: log to standard error"},
    {"DEBUGINFOD_URLS", "servers to ask for debug files"},
    {0},
};

static void print_option(const struct markup *markup, const struct option_spec *option)
{
    g_autoptr(GString) term = g_string_new(NULL);
    if (option->letter)
        g_string_printf(term, "-%c, ", option->letter);
    g_string_append_printf(term, "--%s", option->name);
    if (option->value_name)
        g_string_append_printf(term, " %s", option->value_name);
    g_autofree char *choices = option->choices ? reference_choices(option, ", ") : NULL;
    g_autofree char *meaning = g_strjoin("; one of ", option->help, choices, NULL);
    markup->item(term->str, meaning);
}

// `explained` gives the command under which an option has been printed already.
static void print_options(const struct markup *markup, const struct command *command,
                          GHashTable *explained)
{
    g_autoptr(GPtrArray) options = reference_options(command);
    if (options->len)
        markup->begin_list("Option");
    for (unsigned i = 0; i < options->len;) {
        const char *earlier = g_hash_table_lookup(explained, options->pdata[i]);
        if (!earlier) {
            print_option(markup, options->pdata[i]);
            g_hash_table_insert(explained, options->pdata[i++], (char *)command->name);
            continue;
        }
        g_autoptr(GString) names = g_string_new(NULL);
        for (; i < options->len && g_hash_table_lookup(explained, options->pdata[i]) == earlier;
             i++)
            g_string_append_printf(names, "%s--%s", names->len ? " " : "",
                                   ((struct option_spec *)options->pdata[i])->name);
        g_autofree char *meaning = g_strconcat("as for hotline ", earlier, NULL);
        markup->item(names->str, meaning);
    }
}

static void print_command(const struct markup *markup, const struct command *command,
                          GHashTable *explained)
{
    g_autofree char *title = g_strconcat("hotline ", command->name, NULL);
    g_autofree char *usage = g_strjoin(" ", title, command->arguments, NULL);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    markup->heading(title);
    markup->paragraph(summary);
    markup->example(usage);
    print_options(markup, command, explained);
}

static void begin_section(const struct markup *markup, const char *title, const char *kind)
{
    markup->heading(title);
    markup->begin_list(kind);
}

static void print_definitions(const struct markup *markup, const char *title, const char *kind,
                              const struct definition *definitions)
{
    begin_section(markup, title, kind);
    for (; definitions->term; definitions++)
        markup->item(definitions->term, definitions->meaning);
}

static void print_body(const struct markup *markup)
{
    g_autoptr(GPtrArray) shown = reference_commands();
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < shown->len; i++)
        print_command(markup, shown->pdata[i], explained);
    begin_section(markup, "Analyses", "Analysis");
    for (const struct analysis *analysis = analyses; analysis->name; analysis++)
        markup->item(analysis->name, analysis->summary);
    begin_section(markup, "Views", "View");
    for (const struct view *const *view = views_all(); *view; view++)
        markup->item((*view)->name, (*view)->summary);
    begin_section(markup, "Export formats", "Format");
    for (const struct export_format *format = export_formats; format->name; format++)
        markup->item(format->name, format->summary);
    print_definitions(markup, "Values", "Value", values);
    print_definitions(markup, "Exit status", "Status", statuses);
    print_definitions(markup, "Environment", "Variable", environment);
}

static void roff_line(const char *before, const char *text, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    printf("%s\\&%s%s\n", before, escaped->str, after);
}

static void roff_heading(const char *title)
{
    g_autofree char *upper = g_ascii_strup(title, -1);
    printf(".SH %s\n", upper);
}

static void roff_paragraph(const char *text)
{
    roff_line("", text, "");
}

static void roff_example(const char *line)
{
    roff_line(".PP\n\\fB", line, "\\fR");
}

static void roff_begin_list(G_GNUC_UNUSED const char *kind)
{
}

static void roff_item(const char *term, const char *meaning)
{
    roff_line(".TP\n\\fB", term, "\\fR");
    roff_paragraph(meaning);
}

void reference_print_manual(void)
{
    puts(".TH HOTLINE 1 \"\" \"Hotline " HOTLINE_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nhotline \\- a profiler for Linux servers\n"
         ".SH SYNOPSIS\n\\fBhotline\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n"
         ".SH DESCRIPTION");
    roff_paragraph(
        "Hotline samples a program, with its whole call stacks, into one result file, "
        "and shows that in a terminal, as JSON or in a browser. Where an answer is empty "
        "or doubtful, it gives the cause and the fix. Start with:");
    roff_example("hotline record -- ./your-program");
    print_body(
        &(struct markup){roff_heading, roff_paragraph, roff_example, roff_begin_list, roff_item});
    puts(".SH SEE ALSO\nThe guides in share/doc/hotline, below the prefix that holds this page.");
}

static void markdown_heading(const char *title)
{
    printf("\n## %s\n", title);
}

static void markdown_paragraph(const char *text)
{
    printf("\n%s\n", text);
}

static void markdown_example(const char *line)
{
    printf("\n    %s\n", line);
}

static void markdown_begin_list(const char *kind)
{
    printf("\n| %s | Meaning |\n|---|---|\n", kind);
}

static void markdown_item(const char *term, const char *meaning)
{
    g_autoptr(GString) left = g_string_new(term), right = g_string_new(meaning);
    g_string_replace(left, "|", "\\|", 0);
    g_string_replace(right, "|", "\\|", 0);
    printf("| `%s` | %s |\n", left->str, right->str);
}

void reference_print_markdown(void)
{
    puts(
        "# Command reference\n\n"
        "`make reference` prints this page from the tables that drive `--help` and `man hotline`.");
    print_body(&(struct markup){markdown_heading, markdown_paragraph, markdown_example,
                                markdown_begin_list, markdown_item});
}
