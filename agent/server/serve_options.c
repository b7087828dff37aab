#include "server/serve_options.h"

#include <string.h>

#include "base/clock.h"

#define MEGABYTE UINT64_C(1000000)
#define GIGABYTE (1000 * MEGABYTE)
#define MOST_CONNECTIONS 10000
#define FIELD(name) offsetof(struct serve_options, name)

const struct option_spec serve_option_table[] = {
    {"listen", 0, OPTION_TEXT, FIELD(listen), "ADDR:PORT",
     "where to listen (default 127.0.0.1:7420; port 0 picks one)"},
    {"results", 0, OPTION_PATH, FIELD(results), "DIR", "the folder of results (default: this one)"},
    {"token-file", 0, OPTION_PATH, FIELD(token_file), "FILE",
     "the token (default: $HOTLINE_TOKEN, else a new one)"},
    {"read-token-file", 0, OPTION_PATH, FIELD(read_token_file), "FILE",
     "a second token that can only read"},
    {"tls-cert", 0, OPTION_PATH, FIELD(tls_cert), "FILE", "serve TLS with this PEM certificate"},
    {"tls-key", 0, OPTION_PATH, FIELD(tls_key), "FILE", "the certificate's private key"},
    {"behind-proxy", 0, OPTION_FLAG, FIELD(behind_proxy), NULL,
     "a proxy ends TLS, so listen beyond loopback without it"},
    {"allow-host", 0, OPTION_LIST, FIELD(allowed_hosts), "NAME[,NAME]",
     "other names that the agent is reached by"},
    {"allow-origin", 0, OPTION_LIST, FIELD(allowed_origins), "URL[,URL]",
     "web pages that may call the agent (CORS)"},
    {"allow-launch", 0, OPTION_FLAG, FIELD(allow_launch), NULL, "let requests launch commands"},
    {"launch-user", 0, OPTION_TEXT, FIELD(launch_user), "USER",
     "launch them as this user (default for root: nobody)"},
    {"max-recordings", 0, OPTION_COUNT, FIELD(max_recordings), "N",
     "recordings at one time (default 8)", .positive = true},
    {"max-connections", 0, OPTION_COUNT, FIELD(max_connections), "N",
     "connections at one time (default 256)", .positive = true},
    {"idle-timeout", 0, OPTION_DURATION, FIELD(idle_timeout_ns), "T",
     "close a connection that is silent this long (default 30s)", .positive = true},
    {"results-limit", 0, OPTION_SIZE, FIELD(results_limit_bytes), "SIZE",
     "refuse new results past this total (default 10G)", .positive = true},
    {"upload-limit", 0, OPTION_SIZE, FIELD(upload_limit_bytes), "SIZE",
     "the largest upload (default 1G)", .positive = true},
    {"cache-limit", 0, OPTION_SIZE, FIELD(cache_limit_bytes), "SIZE",
     "memory for loaded results (default 1G)", .positive = true},
    {"continuous", 0, OPTION_FLAG, FIELD(continuous), NULL,
     "record the machine all the time, at a low rate"},
    {"continuous-cgroup", 0, OPTION_TEXTS, FIELD(continuous_cgroups), "PATH",
     "record only this cgroup all the time; may be repeated"},
    {"continuous-rate", 0, OPTION_RATE, FIELD(continuous_rate_hz), "HZ",
     "its samples a second on each CPU (default 19)", .positive = true},
    {"segment", 0, OPTION_DURATION, FIELD(segment_ns), "T",
     "begin a new file of it this often (default 15m)", .positive = true},
    {"keep", 0, OPTION_DURATION, FIELD(keep_ns), "T", "delete its files at this age (default 7d)",
     .positive = true},
    {"keep-size", 0, OPTION_SIZE, FIELD(keep_bytes), "SIZE",
     "delete its oldest files past this total (default 2G)", .positive = true},
    {"push", 0, OPTION_TEXT, FIELD(push_url), "URL",
     "record all the time, and send that to Pyroscope"},
    {"push-interval", 0, OPTION_DURATION, FIELD(push_interval_ns), "T",
     "send this often (default 15s)", .positive = true},
    {"push-backlog", 0, OPTION_SIZE, FIELD(push_backlog_bytes), "SIZE",
     "how much may wait while the server is away (default 16M)", .positive = true},
    {"push-label", 0, OPTION_TEXTS, FIELD(push_labels), "NAME=VALUE",
     "a label for all that is sent; may be repeated"},
    {"push-tenant", 0, OPTION_TEXT, FIELD(push_tenant), "ID", "the tenant, sent as X-Scope-OrgID"},
    {"push-auth-file", 0, OPTION_PATH, FIELD(push_auth_file), "FILE",
     "holds USER:PASSWORD, or a bearer token, for the server"},
    {"ca-file", 0, OPTION_PATH, FIELD(ca_file), "FILE",
     "the authority of that server's certificate"},
    {0},
};

void serve_options_init(struct serve_options *options)
{
    *options = (struct serve_options){
        .listen = g_strdup("127.0.0.1:7420"),
        .results = g_strdup("."),
        .max_recordings = 8,
        .max_connections = 256,
        .idle_timeout_ns = 30 * NS_PER_S,
        .results_limit_bytes = 10 * GIGABYTE,
        .upload_limit_bytes = GIGABYTE,
        .cache_limit_bytes = GIGABYTE,
        .continuous_rate_hz = 19,
        .segment_ns = NS_PER_S * 15 * 60,
        .keep_ns = NS_PER_S * 7 * 24 * 3600,
        .keep_bytes = 2 * GIGABYTE,
        .push_interval_ns = 15 * NS_PER_S,
        .push_backlog_bytes = 16 * MEGABYTE,
    };
}

void serve_options_clear(struct serve_options *options)
{
    options_clear(serve_option_table, options);
}

// Browsers send an origin in lower case and without a closing slash; people type it either way.
static struct error *settle_origins(GPtrArray *origins)
{
    for (unsigned i = 0; origins && i < origins->len; i++) {
        char *origin = origins->pdata[i];
        if (g_str_has_suffix(origin, "/"))
            origin[strlen(origin) - 1] = '\0';
        if (!g_regex_match_simple("^https?://[^/*\\s]+$", origin, G_REGEX_CASELESS, 0))
            return error_new(CODE_USAGE, "name each one, as in https://grafana.example.com:3000",
                             "'%s' is not a value for allow-origin", origin);
    }
    return NULL;
}

static struct error *check_push(const struct serve_options *options)
{
    if (!options->push_url &&
        (options->push_labels || options->push_tenant || options->push_auth_file))
        return error_new(CODE_USAGE, "add --push URL", "push options were given, but no server");
    if (options->push_tenant && !g_regex_match_simple("^[!-~]+\\z", options->push_tenant, 0, 0))
        return error_new(CODE_USAGE, "give one word of plain ASCII",
                         "'%s' is not a value for push-tenant", options->push_tenant);
    for (unsigned i = 0; options->push_labels && i < options->push_labels->len; i++) {
        const char *label = options->push_labels->pdata[i];
        if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*=.", label, 0, 0))
            return error_new(CODE_USAGE, "write NAME=VALUE, with letters, digits and _ in NAME",
                             "'%s' is not a value for push-label", label);
    }
    return NULL;
}

struct error *serve_options_settle(struct serve_options *options)
{
    if (!options->tls_cert != !options->tls_key)
        return error_new(CODE_USAGE, "give both", "tls-cert and tls-key go together");
    if (options->launch_user && !options->allow_launch)
        return error_new(CODE_USAGE, "add --allow-launch",
                         "launch-user was given, but launching is off");
    if (options->max_connections > MOST_CONNECTIONS)
        return error_new(CODE_USAGE, "give a smaller value", "max-connections is at most %d",
                         MOST_CONNECTIONS);
    if (MIN(options->segment_ns, MIN(options->push_interval_ns, options->idle_timeout_ns)) <
        NS_PER_S)
        return error_new(CODE_USAGE, "give a larger value",
                         "segment, push-interval and idle-timeout are each at least 1s");
    options->continuous |= options->continuous_cgroups || options->push_url;
    TRY(settle_origins(options->allowed_origins));
    return check_push(options);
}
