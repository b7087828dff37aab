// `--agent URL`: a command's work done by a `hotline serve` elsewhere. Each function gives what its
// local counterpart would, so that the command prints it the same way. A NULL `result` is the
// agent's newest.
#pragma once

#include "options/query.h"
#include "options/record_options.h"
#include "result/control.h"

struct remote {
    char *url; // NULL unless --agent was given
    char *token_file;
    char *ca_file;
    bool plain_http;
};

extern const struct option_spec remote_option_table[];

void remote_clear(struct remote *remote);

// `AUTO_REMOTE struct remote remote = {0};`
#define AUTO_REMOTE __attribute__((cleanup(remote_clear)))

// The agent's address without a token, and so fit to be shown.
char *remote_address(const struct remote *remote);

struct error *remote_list(const struct remote *remote, json_t **reply);

struct error *remote_view(const struct remote *remote, const char *result, const char *view,
                          const struct query *query, json_t **reply);

struct error *remote_export(const struct remote *remote, const char *result, const char *format,
                            const struct query *query, FILE *out);

struct error *remote_control(const struct remote *remote, const char *result,
                             enum control_verb verb, const char *text, json_t **reply);

struct error *remote_download(const struct remote *remote, const char *result, FILE *out);

// Starts a recording. The reply has its `id`, and `diagnostics`.
struct error *remote_start(const struct remote *remote, const struct record_options *options,
                           json_t **reply);

// The whole of `hotline record --agent`: starts, shows progress, stops on Ctrl-C, prints the
// hotspots and, with -o, fetches the result. `status` is that of a launched command, else 0.
struct error *remote_record(const struct remote *remote, const struct record_options *options,
                            int *status);
