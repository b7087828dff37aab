#include "record/header.h"

#include "base/clock.h"
#include "base/version.h"
#include "host/platform.h"
#include "host/proc.h"

// A command line can be megabytes long, and the header is written twice.
#define MOST_COMMAND_BYTES 4096
#define MOST_PIDS 64

static Result__Platform describe_platform(void)
{
    const struct platform *platform = platform_get();
    Result__Platform message = RESULT__PLATFORM__INIT;
    message.host = (char *)platform->host;
    message.os = (char *)platform->os;
    message.kernel = (char *)platform->kernel;
    message.architecture = (char *)platform->architecture;
    message.cpu = (char *)platform->cpu;
    message.cpu_family = (char *)platform->cpu_family;
    message.frequency_hz = platform->frequency_hz;
    message.logical_cpus = platform->logical_cpus;
    return message;
}

static GPtrArray *describe_events(const struct plan *plan)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func(g_free);
    for (const struct plan_event *event = plan->events; event < plan->events + plan->event_count;
         event++) {
        Result__Event message = RESULT__EVENT__INIT;
        message.id = event->id;
        message.name = event->name;
        message.period = event->period;
        message.sampled = event->sampled;
        message.counted = event->counted;
        message.measures_time = event->measures_time;
        message.hardware = event->hardware;
        message.role = (char *)event->role;
        g_ptr_array_add(messages, g_memdup2(&message, sizeof(message)));
    }
    return messages;
}

static GPtrArray *describe_command(const struct recording *recording, uint32_t first_pid)
{
    g_auto(GStrv) running =
        first_pid && !recording->options->command ? proc_command_line(first_pid) : NULL;
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    size_t room = MOST_COMMAND_BYTES;
    for (char **word = running ? running : recording->options->command; word && *word && room > 0;
         word++) {
        size_t length = strnlen(*word, room);
        g_ptr_array_add(words, g_utf8_make_valid(*word, (gssize)length));
        room -= MIN(length + 1, room);
    }
    return words;
}

// Several processes may each have CPUs of their own.
static double usable_cpus(const struct recording *recording, const GArray *pids)
{
    double machine = platform_get()->logical_cpus;
    double most = pids->len ? 0 : machine;
    g_autoptr(GHashTable) cpus = g_hash_table_new(NULL, NULL);
    bool has_quota = false;
    for (unsigned i = 0; i < MIN(pids->len, MOST_PIDS); i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        g_autoptr(GArray) affinity = proc_affinity(pid);
        for (unsigned j = 0; j < affinity->len; j++)
            g_hash_table_add(cpus, GUINT_TO_POINTER(g_array_index(affinity, uint32_t, j)));
        double usable = proc_usable_cpus(pid);
        has_quota |= usable < affinity->len;
        most = MAX(most, usable);
    }
    if (recording->target.kind == TARGET_SYSTEM || most == 0)
        return machine;
    return has_quota ? most : MAX(most, g_hash_table_size(cpus));
}

void header_write(const struct recording *recording)
{
    const struct record_options *options = recording->options;
    g_autoptr(GArray) pids = members_living(recording->members);
    bool has_first = pids->len > 0 && recording->target.kind != TARGET_SYSTEM;
    g_autoptr(GPtrArray) command =
        describe_command(recording, has_first ? g_array_index(pids, uint32_t, 0) : 0);
    g_autoptr(GPtrArray) events = describe_events(recording->plan);
    Result__Platform platform = describe_platform();
    g_autofree char *folder = g_canonicalize_filename(options->cwd ? options->cwd : ".", NULL);
    g_autofree char *cwd = g_utf8_make_valid(options->command ? folder : "", -1);
    g_autofree char *target = g_utf8_make_valid(recording->target.description, -1);

    Result__Recording header = RESULT__RECORDING__INIT;
    header.uuid = recording->uuid;
    header.hotline_version = HOTLINE_VERSION;
    header.started_unix_ns =
        (int64_t)(clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - recording->start_ns));
    header.analysis = (char *)recording->plan->analysis->name;
    header.capture = (char *)capture_source_name(recording->capture);
    header.n_events = events->len;
    header.events = (Result__Event **)events->pdata;
    header.n_command = command->len;
    header.command = (char **)command->pdata;
    header.cwd = cwd;
    header.target = target;
    header.n_pids = has_first ? MIN(pids->len, MOST_PIDS) : 0;
    header.pids = (uint32_t *)pids->data;
    header.platform = &platform;
    header.usable_cpus = usable_cpus(recording, pids);
    header.duration_limit_ns = options->duration_ns;
    header.data_limit_bytes = options->data_limit_bytes;
    header.kernel_hidden = recording->plan->kernel_hidden;
    header.launched = options->command != NULL;
    result_writer_add(recording->writer, &header.base, RESULT_TWICE);
}
