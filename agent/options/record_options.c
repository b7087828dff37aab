#include "options/record_options.h"

#include <string.h>

#include "base/clock.h"

// A prime, so that sampling does not fall into step with the tick or a program's own timers.
#define DEFAULT_RATE_HZ 997
#define SHORTEST_INTERVAL_NS (10 * NS_PER_US)
#define LONGEST_INTERVAL_NS NS_PER_S
#define SMALLEST_DATA_LIMIT 16000

#define FIELD(name) offsetof(struct record_options, name)

static const char *const capture_names[] = {"auto", "bpf", "perf", NULL};
static const char *const runtime_names[] = {"auto", "native", NULL};

const struct option_spec record_option_table[] = {
    {"pid", 'p', OPTION_IDS, FIELD(pids), "PID[,PID]", "attach to running processes",
     .remote = true},
    {"name", 0, OPTION_TEXT, FIELD(name), "NAME", "attach to every process with this name",
     .remote = true},
    {"cgroup", 0, OPTION_TEXT, FIELD(cgroup), "PATH", "attach to a cgroup and those below it",
     .remote = true},
    {"container", 0, OPTION_TEXT, FIELD(container), "ID",
     "attach to a Docker, podman or containerd container", .remote = true},
    {"system", 0, OPTION_FLAG, FIELD(system), NULL, "record every process", .remote = true},
    {"analysis", 'a', OPTION_TEXT, FIELD(analysis), "NAME",
     "hotspots (default), threading, uarch or memory", .remote = true},
    {"event", 'e', OPTION_TEXTS, FIELD(events), "NAME[,NAME]",
     "events to sample (default: cycles, else cpu-clock)", .remote = true},
    {"rate", 'F', OPTION_RATE, FIELD(rate_hz), "HZ", "samples a second on each CPU (default 997)",
     .positive = true, .remote = true},
    {"interval", 0, OPTION_DURATION, FIELD(interval_ns), "T",
     "time between samples, from 0.01ms to 1s", .positive = true, .remote = true},
    {"duration", 'd', OPTION_DURATION, FIELD(duration_ns), "T",
     "stop after this much unpaused recording", .positive = true, .remote = true},
    {"start-paused", 0, OPTION_FLAG, FIELD(start_paused), NULL, "record nothing until resumed",
     .remote = true},
    {"resume-after", 0, OPTION_DURATION, FIELD(resume_after_ns), "T",
     "start paused, and resume after this long", .remote = true},
    {"data-limit", 0, OPTION_SIZE, FIELD(data_limit_bytes), "SIZE",
     "stop before the result grows past this (default 500M)", .remote = true},
    {"capture", 0, OPTION_CHOICE, FIELD(capture), "SOURCE", "how samples are taken", capture_names,
     .remote = true},
    {"runtime", 0, OPTION_CHOICE, FIELD(runtime), "MODE",
     "detect Java, Node, .NET and Python, or not", runtime_names, .remote = true},
    {"count-calls", 0, OPTION_LIST, FIELD(count_calls), "FUNC[,FUNC]",
     "count calls exactly: names, patterns, or auto", .remote = true},
    {"cwd", 0, OPTION_PATH, FIELD(cwd), "DIR", "folder for the launched command"},
    {"env", 0, OPTION_TEXTS, FIELD(env), "K=V", "environment variable for the launched command",
     .remote = true},
    {"user", 0, OPTION_TEXT, FIELD(user), "USER", "launch the command as this user"},
    {"symbols", 0, OPTION_TEXTS, FIELD(symbol_folders), "DIR", "also look for debug files here"},
    {"sources", 0, OPTION_TEXTS, FIELD(source_folders), "DIR|OLD=NEW",
     "also look for source files here"},
    {"no-sources", 0, OPTION_FLAG, FIELD(no_sources), NULL, "keep source text out of the result",
     .remote = true},
    {"output", 'o', OPTION_PATH, FIELD(output), "FILE",
     "where the result goes; - for standard output"},
    {"quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "print no progress and no closing summary"},
    {"every-module", 0, OPTION_FLAG, FIELD(every_module)},
    {"notify-fd", 0, OPTION_COUNT, FIELD(notify_fd)},
    {0},
};

static struct error *check_target(const struct record_options *options)
{
    int targets = !!options->command + !!options->pids + !!options->name + !!options->cgroup +
                  !!options->container + options->system;
    if (targets != 1)
        return error_new(
            CODE_USAGE, "give one of: a command, --pid, --name, --cgroup, --container, --system",
            "%s", targets ? "more than one kind of target was given" : "no target was given");
    if (!options->command && (options->cwd || options->env || options->user))
        return error_new(CODE_USAGE, "leave them out when attaching",
                         "cwd, env and user apply only to a launched command");
    for (unsigned i = 0; options->env && i < options->env->len; i++) {
        const char *setting = options->env->pdata[i];
        if (*setting == '=' || !strchr(setting, '='))
            return error_new(CODE_USAGE, "write it as NAME=VALUE", "'%s' is not a value for env",
                             setting);
    }
    return NULL;
}

struct error *record_options_check(const struct record_options *options)
{
    TRY(check_target(options));
    if (options->rate_hz && options->interval_ns)
        return error_new(CODE_USAGE, "give one of them", "rate and interval say the same thing");
    uint64_t interval_ns = record_options_interval_ns(options);
    if (interval_ns < SHORTEST_INTERVAL_NS || interval_ns > LONGEST_INTERVAL_NS)
        return error_new(CODE_USAGE,
                         "give a rate from 1 to 100000, or an interval from 0.01ms to 1s",
                         "cannot sample every %g ms", (double)interval_ns / (double)NS_PER_MS);
    if (options->data_limit_bytes < SMALLEST_DATA_LIMIT)
        return error_new(CODE_USAGE, "give a data-limit of at least 16K",
                         "no result fits in %" G_GUINT64_FORMAT " bytes",
                         options->data_limit_bytes);
    return NULL;
}

uint64_t record_options_interval_ns(const struct record_options *options)
{
    if (options->interval_ns)
        return options->interval_ns;
    return NS_PER_S / (options->rate_hz ? options->rate_hz : DEFAULT_RATE_HZ);
}

void record_options_clear(struct record_options *options)
{
    options_clear(record_option_table, options);
    g_clear_pointer(&options->command, g_strfreev);
}
