// The agent's own figures, in Prometheus's text format.
#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"
#include "host/files.h"
#include "host/proc.h"
#include "server/api/api.h"
#include "server/continuous/segments.h"

static void describe(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void add(GString *out, const char *name, const char *help, double value)
{
    describe(out, name, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

static void add_process(GString *out)
{
    struct proc_stat stat = {0};
    proc_read_stat(getpid(), 0, &stat);
    g_auto(GStrv) descriptors = host_list("/proc/self/fd");
    add(out, "process_cpu_seconds_total", "CPU time of the agent, without its recorders.",
        seconds_from_ns(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)));
    add(out, "process_resident_memory_bytes", "Resident memory of the agent.", stat.resident_bytes);
    add(out, "process_open_fds", "Descriptors that the agent has open.",
        g_strv_length(descriptors));
    add(out, "hotline_recorder_cpu_seconds_total", "CPU time of the recorders that have ended.",
        seconds_from_ns(stat.children_user_ns + stat.children_system_ns));
}

static void add_continuous(GString *out, struct agent *agent)
{
    g_autoptr(GArray) segments = segments_list(agent->folder);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < segments->len; i++)
        bytes += g_array_index(segments, struct segment, i).bytes;
    g_autoptr(GPtrArray) failures = diagnoses_new();
    continuous_diagnose(agent->continuous, failures);
    add(out, "hotline_continuous_up", "Whether every continuous recorder is running.",
        !failures->len);
    add(out, "hotline_continuous_segments", "Files of the continuous recording.", segments->len);
    add(out, "hotline_continuous_bytes", "Size of the continuous recording.", bytes);
}

static void add_push(GString *out, struct push *push)
{
    struct push_totals totals = push_totals(push);
    add(out, "hotline_push_sent_total", "Batches that the server took.", totals.sent);
    add(out, "hotline_push_failures_total", "Attempts to send that failed.", totals.failures);
    add(out, "hotline_push_dropped_total", "Batches that were given up.", totals.dropped);
    add(out, "hotline_push_backlog_bytes", "Size of the batches that wait.", totals.backlog_bytes);
}

struct error *api_metrics(struct agent *agent, struct exchange *exchange)
{
    uint64_t bytes = 0;
    unsigned count = 0;
    TRY(quota_usage(agent->quota, &bytes, &count));
    GString *out = g_string_new(NULL);
    describe(out, "hotline_build_info", "The agent's version.");
    g_string_append(out, "hotline_build_info{version=\"" HOTLINE_VERSION "\"} 1\n");
    describe(out, "hotline_http_requests_total",
             "Requests answered, by the class of their status.");
    for (unsigned digit = 1; digit < STATUS_CLASSES; digit++)
        g_string_append_printf(out, "hotline_http_requests_total{class=\"%uxx\"} %ju\n", digit,
                               (uintmax_t)agent->replies[digit]);
    add(out, "hotline_connections", "Open connections.", connections_count(agent->connections));
    add(out, "hotline_websocket_clients", "Open websockets.", hub_clients(agent->hub));
    add(out, "hotline_recordings", "Recordings under way that were started over HTTP.",
        recorders_running(agent->recorders));
    add(out, "hotline_results", "Results in the folder.", count);
    add(out, "hotline_results_bytes", "Size of the results in the folder.", bytes);
    add(out, "hotline_results_limit_bytes", "The size at which new results are refused.",
        agent->options->results_limit_bytes);
    add(out, "hotline_cache_bytes", "Memory of the loaded results.", store_bytes(agent->store));
    add_process(out);
    if (agent->continuous)
        add_continuous(out, agent);
    if (agent->push)
        add_push(out, agent->push);
    reply_bytes(exchange, "text/plain; version=0.0.4; charset=utf-8", g_string_free_to_bytes(out));
    return NULL;
}
