#include "server/agent.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "server/http/http.h"
#include "server/http/listener.h"

#define MEMO_LIMIT_BYTES (16 << 20)
#define HOUSEKEEPING_NS (NS_PER_S / 2)
#define LAST_REPLIES_NS (2 * NS_PER_S)
// A websocket over TLS takes a socket, a pair to the TLS layer, and a copy for its library.
#define DESCRIPTORS_PER_CONNECTION 4
#define OTHER_DESCRIPTORS 1024
#define MALLOC_ARENAS 4

static void prepare_process(const struct serve_options *options, sigset_t *endings)
{
    sigemptyset(endings);
    sigaddset(endings, SIGTERM);
    sigaddset(endings, SIGINT);
    pthread_sigmask(SIG_BLOCK, endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    // With an arena for each thread, memory freed by one connection would be of no use to the next.
    mallopt(M_ARENA_MAX, MALLOC_ARENAS);

    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t wanted = options->max_connections * DESCRIPTORS_PER_CONNECTION + OTHER_DESCRIPTORS;
    limit.rlim_cur = MIN(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static struct error *start_parts(struct agent *agent)
{
    const struct serve_options *options = agent->options;
    TRY(launcher_init(&agent->launcher, options));
    TRY(access_create(options, &agent->access));
    if (g_mkdir_with_parents(agent->folder, 0700) < 0 || access(agent->folder, R_OK | X_OK) < 0)
        return error_new(CODE_IO, "name a folder that the agent can use with --results",
                         "cannot keep results in %s: %m", agent->folder);
    TRY(hub_start(&agent->hub));
    agent->monitor = monitor_start(agent->folder, agent->store, agent->hub);
    if (options->push_url)
        TRY(push_start(options, agent->folder, agent->store, &agent->push));
    if (options->continuous)
        TRY(continuous_start(options, agent->folder, agent->recorders, &agent->continuous));
    return NULL;
}

static void announce(const struct agent *agent, const char *url)
{
    const char *token = access_new_token(agent->access);
    printf("%s/%s%s\n", url, token ? "#token=" : "", token ? token : "");
    fflush(stdout);
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *folder = text_printable(agent->folder);
    fprintf(stderr, "Serving the results in %s. Open the address above; Ctrl-C stops.\n", folder);
    if (agent->launcher.user) {
        g_autofree char *start = text_printable(agent->launcher.folder);
        fprintf(stderr, "Launched commands run as %s, in %s.\n", agent->launcher.user, start);
    }
    if (g_str_has_prefix(url, "http://127.")) {
        const char *port = strrchr(url, ':') + 1;
        fprintf(stderr, "From another machine, first run: ssh -L %s:%s %s\n", port,
                url + strlen("http://"), g_get_host_name());
    }
}

static void keep_house(struct agent *agent, const sigset_t *endings)
{
    while (sigtimedwait(endings, NULL, &(struct timespec){.tv_nsec = HOUSEKEEPING_NS}) < 0) {
        connections_expire(agent->connections);
        hub_sweep(agent->hub);
        store_sweep(agent->store);
    }
}

// Recordings end first, so that clients hear of it and one-request profiles get what there is.
static void wind_down(struct agent *agent)
{
    if (agent->continuous)
        continuous_stop(agent->continuous);
    recorders_finish(agent->recorders);
    if (agent->push && agent->continuous)
        push_stop(agent->push);
    if (!agent->monitor)
        return;
    monitor_stop(agent->monitor);
    hub_stop(agent->hub);
    uint64_t end_ns = clock_now_ns() + LAST_REPLIES_NS;
    while (connections_working(agent->connections) && clock_now_ns() < end_ns)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

static void agent_clear(struct agent *agent)
{
    continuous_destroy(agent->continuous);
    push_destroy(agent->push);
    monitor_destroy(agent->monitor);
    hub_destroy(agent->hub);
    recorders_release(agent->recorders);
    process_list_destroy(agent->processes);
    memo_destroy(agent->memo);
    store_destroy(agent->store);
    connections_destroy(agent->connections);
    access_destroy(agent->access);
    quota_destroy(agent->quota);
    launcher_clear(&agent->launcher);
    g_free(agent->folder);
}

struct error *agent_serve(const struct serve_options *options)
{
    AUTO_FD int listener = -1;
    g_autofree char *url = NULL;
    TRY(listener_open(options, &listener, &url));
    // Before the limits change, which recorders should get as they were.
    struct recorders *recorders = recorders_create(options->max_recordings);
    sigset_t endings;
    prepare_process(options, &endings);

    struct agent agent = {
        .options = options,
        .folder = g_canonicalize_filename(options->results, NULL),
        .connections = connections_create(options->max_connections, options->idle_timeout_ns),
        .store = store_create(options->cache_limit_bytes),
        .memo = memo_create(MIN(options->cache_limit_bytes, MEMO_LIMIT_BYTES)),
        .processes = process_list_create(),
        .recorders = recorders,
    };
    agent.quota = quota_create(agent.folder, options->results_limit_bytes);
    struct http *http = NULL;
    struct error *error = start_parts(&agent);
    if (!error)
        error = http_start(&agent, g_steal_fd(&listener), &http);
    if (!error) {
        announce(&agent, url);
        keep_house(&agent, &endings);
    }
    wind_down(&agent);
    http_stop(http);
    agent_clear(&agent);
    return error;
}
