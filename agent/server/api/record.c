// Starting and steering recordings, and those that last for one request.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "result/control.h"
#include "result/file.h"
#include "server/api/api.h"
#include "server/api/exported.h"
#include "server/api/record_request.h"

#define SMALLEST_ROOM_BYTES 16000
#define LETTING_GO_NS (5 * NS_PER_S)
// A scraper asks again and again, so a whole machine is sampled about as Go programs sample
// themselves.
#define SCRAPED_MACHINE_RATE "99"
#define CLIENT_CHECK_NS (NS_PER_S / 10)

// It replaces the request's own, which comes earlier among the words.
static void set_data_limit(struct record_request *request, uint64_t bytes)
{
    g_ptr_array_add(request->words, g_strdup_printf("--data-limit=%" G_GUINT64_FORMAT, bytes));
}

static json_t *diagnose_room(uint64_t wanted_bytes, uint64_t room_bytes)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    g_autofree char *wanted = g_format_size(wanted_bytes), *room = g_format_size(room_bytes);
    if (room_bytes < wanted_bytes)
        diagnoses_add(
            diagnoses, CODE_DATA_LIMIT, SEVERITY_INFO,
            "delete some results, or start the agent with a larger --results-limit",
            "the data limit is %s and not %s, because the results folder is near its own limit",
            room, wanted);
    return diagnoses_to_json(diagnoses);
}

struct error *api_record(struct agent *agent, struct exchange *exchange)
{
    g_autoptr(json_t) body = NULL;
    TRY(exchange_parse_nothing(exchange));
    TRY(exchange_json(exchange, &body));
    if (json_object_get(body, "command") && !agent->options->allow_launch)
        return error_new(CODE_FORBIDDEN,
                         "attach with \"pid\", or start the agent with --allow-launch",
                         "this agent does not launch a 'command'");
    AUTO_RECORD_REQUEST struct record_request request = RECORD_REQUEST_INIT;
    TRY(record_request_from_json(&request, body));
    AUTO_CLAIM claim = claim_create(agent->quota);
    TRY(claim_raise(claim, SMALLEST_ROOM_BYTES, request.options.data_limit_bytes));
    uint64_t room_bytes = claim_bytes(claim);
    set_data_limit(&request, room_bytes);

    struct recorder_job job = {request.words, agent->folder, .launches = request.options.command};
    if (job.launches) {
        launcher_add_command(&agent->launcher, request.options.command, request.words);
        job.environment = agent->launcher.environment;
    }
    AUTO_RECORDER recorder = NULL;
    TRY(recorders_start(agent->recorders, &job, &recorder));
    claim_hand_over(g_steal_pointer(&claim), recorder_path(recorder));
    monitor_wake(agent->monitor);

    g_autofree char *id = result_id(recorder_path(recorder));
    bool paused = request.options.start_paused || request.options.resume_after_ns;
    reply_header(exchange, "Location", "results/%s", id);
    reply_json(exchange, HTTP_CREATED,
               json_pack("{s:s,s:s,s:o}", "id", id, "state",
                         profile_state_names[paused ? PROFILE_PAUSED : PROFILE_RECORDING],
                         "diagnostics",
                         diagnose_room(request.options.data_limit_bytes, room_bytes)));
    return NULL;
}

// A mark's text comes in the body or the query.
static struct error *read_text(struct exchange *exchange, bool is_mark, char **text)
{
    const char *given = is_mark ? exchange_take(exchange, "text") : NULL;
    g_autoptr(json_t) body = NULL;
    TRY(exchange_parse_nothing(exchange));
    TRY(exchange_json(exchange, &body));
    for (void *at = json_object_iter(body); at; at = json_object_iter_next(body, at)) {
        if (!is_mark || strcmp(json_object_iter_key(at), "text") != 0)
            return exchange_unknown_name(&(struct option_set){0}, json_object_iter_key(at));
        given = json_string_value(json_object_iter_value(at));
        if (!given)
            return error_new(CODE_USAGE, "give a string", "'text' has the wrong type");
    }
    *text = g_strdup(given);
    return NULL;
}

struct error *api_control(struct agent *agent, struct exchange *exchange)
{
    enum control_verb verb = 0;
    while (strcmp(control_verb_names[verb], strrchr(exchange->route->path, '/') + 1) != 0)
        verb++;
    g_autofree char *text = NULL;
    TRY(read_text(exchange, verb == CONTROL_MARK, &text));
    AUTO_FILESET files = NULL;
    TRY(fileset_find(agent->folder, exchange->id, &files));
    json_t *status = NULL;
    TRY(control_send(files->paths->pdata[0], verb, text, &status));
    // The recorder answers a moment before it lets go of the file, and of its place among
    // recordings.
    uint64_t end_ns = clock_now_ns() + LETTING_GO_NS;
    while (verb == CONTROL_STOP && result_is_being_recorded(files->fd) && clock_now_ns() < end_ns)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    if (verb != CONTROL_STATUS)
        monitor_wake(agent->monitor);
    reply_json(exchange, HTTP_OK, status);
    return NULL;
}

// Where a name is both a record option and a filter, as `pid` is, it says what to record.
static struct error *take_record_options(struct exchange *exchange, struct record_request *request)
{
    for (unsigned i = 0; i < exchange->parameters->len; i++) {
        struct parameter *parameter = &g_array_index(exchange->parameters, struct parameter, i);
        if (parameter->taken || !options_find(record_option_table, parameter->name))
            continue;
        parameter->taken = true;
        TRY(record_request_set(request, parameter->name, parameter->value));
    }
    if (request->options.start_paused)
        return error_new(CODE_USAGE, "use resume-after, or POST /api/v1/results",
                         "'start-paused' would never be resumed in a one-request profile");
    return NULL;
}

// The result goes to memory, so that nothing is left behind whatever happens.
static struct error *record_once(struct agent *agent, const struct exchange *exchange,
                                 struct record_request *request, struct profile **profile)
{
    TRY(record_options_check(&request->options));
    AUTO_FD int memory = memfd_create("hotline-result", MFD_CLOEXEC);
    if (memory < 0)
        return error_new(CODE_RESOURCE_LIMIT, "check the agent's limits on descriptors and memory",
                         "cannot make a file in memory: %m");
    uint64_t limit_bytes =
        MIN(request->options.data_limit_bytes, agent->options->cache_limit_bytes);
    set_data_limit(request, MAX(limit_bytes, SMALLEST_ROOM_BYTES));
    g_ptr_array_add(request->words, g_strdup("--output=-"));
    struct recorder_job job = {request->words, agent->folder, .output_fd = &memory};
    AUTO_RECORDER recorder = NULL;
    TRY(recorders_start(agent->recorders, &job, &recorder));
    while (!recorder_wait(recorder, CLIENT_CHECK_NS))
        if (socket_peer_left(exchange->socket))
            recorder_stop(recorder);
    // The recorder's lock lives on in our copy of the descriptor, so that copy must go.
    g_autofree char *shared = g_strdup_printf("/proc/self/fd/%d", memory);
    AUTO_FD int own = open(shared, O_RDONLY | O_CLOEXEC);
    fd_clear(&memory);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", own);
    return profile_open_within("profile", (const char *[]){path}, 1, 0, profile);
}

struct error *api_profile(struct agent *agent, struct exchange *exchange)
{
    if (exchange->body->len)
        return error_new(CODE_USAGE,
                         "put the options in the URL: /api/v1/profile?pid=412&duration=10s",
                         "this request takes no body");
    AUTO_RECORD_REQUEST struct record_request request = RECORD_REQUEST_INIT;
    TRY(take_record_options(exchange, &request));
    if (!request.options.duration_ns)
        TRY(record_request_set(&request, "duration", "10s"));
    const char *view = exchange_take(exchange, "view");
    AUTO_VIEW_REQUEST struct view_request wanted = {0};
    TRY(view_request_parse(exchange, view ? view : "hotspots", &wanted));
    AUTO_PROFILE profile = NULL;
    TRY(record_once(agent, exchange, &request, &profile));
    return view_request_answer(&wanted, profile, NULL, exchange);
}

struct error *api_pprof(struct agent *agent, struct exchange *exchange)
{
    AUTO_RECORD_REQUEST struct record_request request = RECORD_REQUEST_INIT;
    const char *seconds = exchange_take(exchange, "seconds");
    TRY(record_request_set(&request, "duration", seconds ? seconds : "30"));
    TRY(take_record_options(exchange, &request));
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    TRY(exchange_parse(exchange, (struct option_set[]){{query_filter_table, &query}, {0}}));
    const struct record_options *options = &request.options;
    if (!options->pids && !options->name && !options->cgroup && !options->container)
        TRY(record_request_set(&request, "system", "true"));
    if (options->system && !options->rate_hz && !options->interval_ns)
        TRY(record_request_set(&request, "rate", SCRAPED_MACHINE_RATE));
    TRY(record_request_set(&request, "no-sources", "true"));

    const struct export_format *pprof = NULL;
    TRY(export_find("pprof", &pprof));
    AUTO_PROFILE profile = NULL;
    TRY(record_once(agent, exchange, &request, &profile));
    return reply_export(exchange, pprof, profile, &query);
}
