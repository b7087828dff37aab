// Completion scripts. What no table knows is left to the shell's completion of file names.
#include "cli/reference.h"

// The words of a usage that opens with `pause|resume|stop`, with spaces between; else "".
static char *verbs_of(const struct command *command)
{
    size_t length = strspn(command->arguments, "abcdefghijklmnopqrstuvwxyz|");
    return g_strdelimit(g_strndup(command->arguments, length), "|", ' ');
}

static void print_bash_command(const struct command *command)
{
    g_autoptr(GPtrArray) options = reference_options(command);
    g_autofree char *verbs = verbs_of(command);
    printf("    %s)\n        verbs='%s'\n        options='--help", command->name, verbs);
    for (unsigned i = 0; i < options->len; i++)
        printf(" --%s", ((struct option_spec *)options->pdata[i])->name);
    puts("'\n        case $previous in");
    for (unsigned i = 0; i < options->len; i++) {
        const struct option_spec *option = options->pdata[i];
        g_autofree char *choices = reference_choices(option, " ");
        if (choices && option->letter)
            printf("        -%c) words='%s' ;;\n", option->letter, choices);
        if (choices)
            printf("        --%s) words='%s' ;;\n", option->name, choices);
    }
    puts("        esac ;;");
}

void reference_print_bash(void)
{
    g_autoptr(GPtrArray) shown = reference_commands();
    puts("_hotline() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
         "    local words= options= verbs= at\n"
         "    COMPREPLY=()\n"
         "    for ((at = 2; at < COMP_CWORD; at++)); do\n"
         "        [[ ${COMP_WORDS[at]} == -- ]] || continue\n"
         "        if declare -F _command_offset >/dev/null; then _command_offset $((at + 1)); fi\n"
         "        return 0\n"
         "    done\n"
         "    [[ $current == = ]] && current=\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
         "    case ${COMP_WORDS[1]} in");
    for (unsigned i = 0; i < shown->len; i++)
        print_bash_command(shown->pdata[i]);
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='--help --version", stdout);
    for (unsigned i = 0; i < shown->len; i++)
        printf(" %s", ((struct command *)shown->pdata[i])->name);
    puts("'\n"
         "    [[ -z $words && $current == -* ]] && words=$options\n"
         "    [[ -z $words ]] && ((COMP_CWORD == 2)) && words=$verbs\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _hotline hotline");
}

// Inside a specification, where brackets and colons have a meaning.
static char *zsh_escaped(const char *text)
{
    GString *escaped = g_string_new(NULL);
    for (; *text; text++) {
        if (strchr("[]:\\", *text))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *text);
    }
    return g_string_free(escaped, FALSE);
}

// Takes over the word.
static void print_zsh_word(char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    printf(" \\\n        %s", quoted);
    g_free(word);
}

static char *zsh_value(const struct option_spec *option)
{
    if (!option->value_name)
        return g_strdup("");
    g_autofree char *name = zsh_escaped(option->value_name);
    g_autofree char *choices = reference_choices(option, " ");
    if (choices)
        return g_strdup_printf(":%s:(%s)", name, choices);
    const char *action = g_str_has_prefix(name, "DIR") ? "_files -/"
                         : option->type == OPTION_PATH ? "_files"
                                                       : " ";
    return g_strdup_printf(":%s:%s", name, action);
}

static void print_zsh_command(const struct command *command)
{
    g_autoptr(GPtrArray) options = reference_options(command);
    printf("%s)\n    _arguments -s -S '--help[show the options]'", command->name);
    for (unsigned i = 0; i < options->len; i++) {
        const struct option_spec *option = options->pdata[i];
        g_autofree char *help = zsh_escaped(option->help), *value = zsh_value(option);
        print_zsh_word(
            g_strdup_printf("*--%s%s[%s]%s", option->name, *value ? "=" : "", help, value));
        if (option->letter)
            print_zsh_word(
                g_strdup_printf("*-%c%s[%s]%s", option->letter, *value ? "+" : "", help, value));
    }
    g_autofree char *verbs = verbs_of(command);
    if (*verbs)
        print_zsh_word(g_strdup_printf("1:action:(%s)", verbs));
    print_zsh_word(
        g_strdup(strstr(command->arguments, "COMMAND") ? "*:::command:_normal" : "*:file:_files"));
    puts(" ;;");
}

void reference_print_zsh(void)
{
    g_autoptr(GPtrArray) shown = reference_commands();
    fputs("#compdef hotline\n\nif ((CURRENT == 2)); then\n    local -a choices\n    choices=(",
          stdout);
    for (unsigned i = 0; i < shown->len; i++) {
        const struct command *command = shown->pdata[i];
        print_zsh_word(g_strdup_printf("%s:%s", command->name, command->summary));
    }
    puts(")\n    _describe command choices\n    return\nfi\n\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (unsigned i = 0; i < shown->len; i++)
        print_zsh_command(shown->pdata[i]);
    puts("esac");
}
