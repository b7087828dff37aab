// The options of `hotline serve`. They do not change once it runs.
#pragma once

#include <stdint.h>

#include "options/options.h"

struct serve_options {
    char *listen;
    char *results;

    char *token_file;
    char *read_token_file;
    char *tls_cert;
    char *tls_key;
    bool behind_proxy;
    GPtrArray *allowed_hosts;
    GPtrArray *allowed_origins;
    bool allow_launch;
    char *launch_user;

    uint64_t max_recordings;
    uint64_t max_connections;
    uint64_t idle_timeout_ns;
    uint64_t results_limit_bytes;
    uint64_t upload_limit_bytes;
    uint64_t cache_limit_bytes;

    bool continuous;
    GPtrArray *continuous_cgroups;
    uint64_t continuous_rate_hz;
    uint64_t segment_ns;
    uint64_t keep_ns;
    uint64_t keep_bytes;

    char *push_url;
    char *push_auth_file;
    char *push_tenant;
    char *ca_file;
    GPtrArray *push_labels;
    uint64_t push_interval_ns;
    uint64_t push_backlog_bytes;
};

extern const struct option_spec serve_option_table[];

void serve_options_init(struct serve_options *options);
void serve_options_clear(struct serve_options *options);

// Refuses options that contradict each other, and turns on those that others imply.
struct error *serve_options_settle(struct serve_options *options);
