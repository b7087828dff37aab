// A request as lines: the method, the path, headers as NAME:VALUE and parameters as ?NAME=VALUE,
// then an empty line and the body. It goes through all that reads a request, and starts nothing.
#include <string.h>

#include "server/api/api.h"
#include "server/api/record_request.h"
#include "server/http/secret.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct agent *the_agent(void)
{
    static struct serve_options options;
    static struct agent agent = {.options = &options, .folder = "/nonexistent"};
    if (!agent.access) {
        serve_options_init(&options);
        agent.quota = quota_create(agent.folder, options.results_limit_bytes);
        g_setenv(TOKEN_VARIABLE, "token", TRUE);
        error_free(access_create(&options, &agent.access));
    }
    return &agent;
}

static void add_line(struct exchange *exchange, const char *line)
{
    size_t length = strcspn(line, ":=");
    const char *value = line + length + (line[length] != '\0');
    if (*line == '?') {
        struct parameter parameter = {g_strndup(line + 1, length - 1), g_strdup(value)};
        g_array_append_val(exchange->parameters, parameter);
    } else {
        g_hash_table_insert(exchange->headers, g_ascii_strdown(line, (gssize)length),
                            (char *)value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *gap = memmem(data, size, "\n\n", 2);
    g_autofree char *head = g_strndup((const char *)data, gap ? (size_t)(gap - data) : size);
    g_auto(GStrv) lines = g_strsplit(head, "\n", -1);
    if (g_strv_length(lines) < 2)
        return 0;
    struct exchange exchange;
    exchange_init(&exchange);
    exchange.method = lines[0];
    exchange.path = lines[1];
    for (char **line = lines + 2; *line; line++)
        add_line(&exchange, *line);
    if (gap)
        error_free(exchange_receive(&exchange, (const char *)gap + 2, data + size - gap - 2));

    error_free(routes_admit(the_agent(), &exchange));
    error_free(hub_handshake(&exchange));
    exchange_accepts_gzip(&exchange);
    reply_is_unchanged(&exchange, "tag");
    AUTO_VIEW_REQUEST struct view_request view = {0};
    error_free(view_request_parse(&exchange, exchange.view, &view));
    g_autoptr(json_t) body = NULL;
    AUTO_RECORD_REQUEST struct record_request record = RECORD_REQUEST_INIT;
    error_free(exchange_json(&exchange, &body));
    if (body)
        error_free(record_request_from_json(&record, body));
    exchange_clear(&exchange);
    return 0;
}
