#include "runtimes/launch.h"

#include <stdlib.h>
#include <unistd.h>

#include "binary/elf_headers.h"
#include "host/files.h"

enum { FIRST_JAVA_WITH_PERF_MAP = 17 };

struct command {
    GPtrArray *words, *env;
    GString *added;
};

const char *runtime_launch_variable(const GPtrArray *env, const char *name)
{
    for (unsigned i = env->len; i-- > 0;) {
        const char *setting = env->pdata[i];
        if (g_str_has_prefix(setting, name) && setting[strlen(name)] == '=')
            return setting + strlen(name) + 1;
    }
    return getenv(name);
}

char *runtime_launch_executable(const GPtrArray *words, const GPtrArray *env, const char *cwd)
{
    const char *word = words->pdata[0];
    const char *search = runtime_launch_variable(env, "PATH") ?: "/bin:/usr/bin";
    g_auto(GStrv) folders = g_strsplit(strchr(word, '/') ? "." : search, ":", -1);
    g_autofree char *base = g_canonicalize_filename(cwd ?: ".", NULL);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *absolute_folder = g_canonicalize_filename(*folder, base);
        g_autofree char *path = g_canonicalize_filename(word, absolute_folder);
        if (access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return realpath(path, NULL);
    }
    return NULL;
}

static bool is_machine_code(const char *path)
{
    g_autofree char *start = host_read_start(path, SELFMAG, NULL);
    return g_strcmp0(start, ELFMAG) == 0;
}

// First among the options, so that the user's own come later and win.
static void add_options(struct command *command, const char *const *options)
{
    for (int at = 1; *options; options++) {
        g_ptr_array_insert(command->words, at++, g_strdup(*options));
        g_string_append_printf(command->added, " %s", *options);
    }
}

static bool java_mentions(const struct command *command, const char *flag)
{
    static const char *const variables[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        found |= strstr(runtime_launch_variable(command->env, variables[i]) ?: "", flag) != NULL;
    for (unsigned i = 1; i < command->words->len; i++)
        found |= strstr(command->words->pdata[i], flag) != NULL;
    return found;
}

// Node's own options, each after a space and spelt with dashes. Those after the script are not.
static char *node_options(const struct command *command)
{
    static const char *const with_value[] = {
        "-r", "--require",    "--import",   "--loader", "--experimental-loader",
        "-C", "--conditions", "--env-file", "-e",       "--eval",
        "-p", "--print",      NULL};
    GString *options = g_string_new(" ");
    g_string_append(options, runtime_launch_variable(command->env, "NODE_OPTIONS") ?: "");
    for (unsigned i = 1; i < command->words->len; i++) {
        const char *word = command->words->pdata[i];
        if (word[0] != '-' || g_str_equal(word, "-") || g_str_equal(word, "--"))
            break;
        g_string_append_printf(options, " %s", word);
        i += g_strv_contains(with_value, word);
    }
    return g_strdelimit(g_string_free(options, false), "_", '-');
}

static bool adjust_java(struct command *command, const char *executable)
{
    g_autofree char *folder = g_path_get_dirname(executable);
    g_autofree char *release = host_read("%s/../release", folder);
    const char *version = host_field(release, "JAVA_VERSION");
    bool writes_map =
        version && strtol(version + strspn(version, "\""), NULL, 10) >= FIRST_JAVA_WITH_PERF_MAP &&
        !strstr(release, "OpenJ9") && !java_mentions(command, "DumpPerfMapAtExit");
    if (writes_map)
        add_options(command, (const char *[]){"-XX:+UnlockDiagnosticVMOptions",
                                              "-XX:+DumpPerfMapAtExit", NULL});
    if (!java_mentions(command, "PreserveFramePointer"))
        add_options(command, (const char *[]){"-XX:+PreserveFramePointer", NULL});
    return writes_map;
}

static bool adjust_node(struct command *command)
{
    g_autofree char *options = node_options(command);
    if (strstr(options, " --perf-"))
        return false;
    // Asking for the map also starts V8's log, which would leave a file in the program's folder.
    if (!strstr(options, " --prof") && !strstr(options, " --log"))
        add_options(command,
                    (const char *[]){"--no-logfile-per-isolate", "--logfile=/dev/null", NULL});
    add_options(command,
                (const char *[]){"--perf-basic-prof", "--interpreted-frames-native-stack", NULL});
    return true;
}

static bool adjust_dotnet(struct command *command)
{
    static const char setting[] = "DOTNET_PerfMapEnabled=1";
    if (runtime_launch_variable(command->env, "DOTNET_PerfMapEnabled") ||
        runtime_launch_variable(command->env, "COMPlus_PerfMapEnabled"))
        return false;
    g_ptr_array_add(command->env, g_strdup(setting));
    g_string_append_printf(command->added, " %s", setting);
    return true;
}

static enum runtime_kind kind_of_executable(const char *executable)
{
    // A .NET program is started by a copy of the runtime's host that bears the program's name.
    g_autofree char *settings = g_strconcat(executable, ".runtimeconfig.json", NULL);
    enum runtime_kind kind = access(settings, F_OK) == 0
                                 ? RUNTIME_DOTNET
                                 : runtime_kind_of(strrchr(executable, '/') + 1);
    return kind != RUNTIME_OTHER && is_machine_code(executable) ? kind : RUNTIME_OTHER;
}

enum runtime_kind runtime_launch_adjust(GPtrArray *words, GPtrArray *env, const char *cwd,
                                        GPtrArray *diagnoses)
{
    g_autoptr(GString) added = g_string_new(NULL);
    struct command command = {words, env, added};
    g_autofree char *executable = runtime_launch_executable(words, env, cwd);
    enum runtime_kind kind = executable ? kind_of_executable(executable) : RUNTIME_OTHER;
    bool asked_for_names = (kind == RUNTIME_JAVA && adjust_java(&command, executable)) ||
                           (kind == RUNTIME_NODE && adjust_node(&command)) ||
                           (kind == RUNTIME_DOTNET && adjust_dotnet(&command));
    if (added->len)
        diagnoses_add(diagnoses, CODE_RUNTIME_ADJUSTED, SEVERITY_INFO,
                      "pass --runtime native to run the command as it is",
                      "%s was started with%s, for the names and callers of its compiled code.",
                      runtime_facts[kind].title, added->str);
    return asked_for_names ? kind : RUNTIME_OTHER;
}
