// What the agent says of itself and its machine.
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"
#include "events/analysis.h"
#include "events/listing.h"
#include "host/platform.h"
#include "host/proc.h"
#include "options/record_options.h"
#include "server/api/api.h"
#include "server/locked.h"

struct error *api_health(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    reply_bytes(exchange, TEXT_TYPE, g_bytes_new_static("ok\n", strlen("ok\n")));
    return NULL;
}

struct error *api_host(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    const struct serve_options *options = agent->options;
    const struct platform *platform = platform_get();
    const struct record_options defaults = RECORD_OPTIONS_INIT;
    g_autofree char *user = proc_user_name(geteuid());
    // clang-format off
    reply_json(exchange, HTTP_OK, json_pack(
        "{s:s, s:s, s:s, s:s, s:s, s:i, s:s, s:o, s:b, s:b, s:b, s:{s:s, s:I, s:I}, s:{s:I, s:I, s:I, s:I}}",
        "host", platform->host,
        "os", platform->os,
        "kernel", platform->kernel,
        "architecture", platform->architecture,
        "cpu", platform->cpu,
        "logical_cpus", (int)platform->logical_cpus,
        "version", HOTLINE_VERSION,
        "user", json_text(user),
        "read_only", exchange->role < ROLE_FULL,
        "allow_launch", options->allow_launch,
        "continuous", options->continuous,
        "record_defaults",
            "analysis", analyses[0].name,
            "rate", (json_int_t)(NS_PER_S / record_options_interval_ns(&defaults)),
            "data-limit", (json_int_t)defaults.data_limit_bytes,
        "limits",
            "recordings", (json_int_t)options->max_recordings,
            "connections", (json_int_t)options->max_connections,
            "results_bytes", (json_int_t)options->results_limit_bytes,
            "upload_bytes", (json_int_t)options->upload_limit_bytes));
    // clang-format on
    return NULL;
}

struct error *api_processes(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    json_t *rows = process_list_rows(agent->processes);
    // Arguments often hold passwords, and may hold this agent's own full token.
    for (size_t i = 0; exchange->role < ROLE_FULL && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set(row, "command", json_object_get(row, "name"));
    }
    reply_json(exchange, HTTP_OK, json_pack("{s:o}", "rows", rows));
    return NULL;
}

struct error *api_events(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    const char *search = exchange_take(exchange, "search");
    TRY(exchange_parse_nothing(exchange));
    reply_json(exchange, HTTP_OK, events_list(search));
    return NULL;
}

struct error *api_doctor(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    static const struct option_spec table[] = {
        {"pid", 0, OPTION_COUNT, 0, "PID", "also check this process", .positive = true},
        {0},
    };
    uint64_t pid = 0;
    TRY(exchange_parse(exchange, (struct option_set[]){{table, &pid}, {0}}));
    if (pid && exchange->role < ROLE_FULL)
        return error_new(CODE_FORBIDDEN, "use the full token, or leave out the pid",
                         "checking a process records it, and this token can only read");
    g_autofree char *pid_word = pid ? g_strdup_printf("--pid=%" G_GUINT64_FORMAT, pid) : NULL;
    if (pid && (pid > INT32_MAX || !proc_read_stat(pid, 0, &(struct proc_stat){0})))
        return error_new(CODE_TARGET_NOT_FOUND, "GET /api/v1/processes lists the processes",
                         "there is no process %" G_GUINT64_FORMAT, pid);

    // Each run loads programs into the kernel and takes locked memory.
    static GMutex one_at_a_time;
    LOCKED(&one_at_a_time);
    json_t *report = NULL;
    TRY(hotline_run_for_json((const char *[]){"doctor", "--format=json", pid_word, NULL}, &report));
    reply_json(exchange, HTTP_OK, report);
    return NULL;
}

struct error *api_ticket(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    g_autofree char *ticket = access_issue_ticket(agent->access);
    reply_json(exchange, HTTP_CREATED,
               json_pack("{s:s,s:i}", "ticket", ticket, "expires_s", TICKET_LIFETIME_S));
    return NULL;
}

struct error *api_live(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    TRY(hub_handshake(exchange));
    monitor_expect_client(agent->monitor);
    return NULL;
}
