#include "cli/remote.h"

#include <string.h>

#include "result/file.h"
#include "server/http/client.h"
#include "server/http/secret.h"

// Longer than an agent waits for its recorder. Reading has no such limit, as results may be large.
#define CONTROL_TIMEOUT_S 75
#define FIELD(name) offsetof(struct remote, name)

const struct option_spec remote_option_table[] = {
    {"agent", 0, OPTION_TEXT, FIELD(url), "URL", "do this on the agent at this address"},
    {"token-file", 0, OPTION_PATH, FIELD(token_file), "FILE",
     "its token (default: $" TOKEN_VARIABLE ")"},
    {"ca-file", 0, OPTION_PATH, FIELD(ca_file), "FILE", "the authority of its certificate"},
    {"plain-http", 0, OPTION_FLAG, FIELD(plain_http), NULL,
     "send the token without TLS beyond loopback"},
    {0},
};

void remote_clear(struct remote *remote)
{
    options_clear(remote_option_table, remote);
}

char *remote_address(const struct remote *remote)
{
    return g_strstrip(g_strndup(remote->url, strcspn(remote->url, "#")));
}

// The address that `serve` prints will do as it is, with the token in its fragment.
static struct error *find_token(const struct remote *remote, char **token)
{
    const char *in_address = strstr(remote->url, "#token=");
    if (in_address && !remote->token_file) {
        in_address += strlen("#token=");
        *token = g_strndup(in_address, strcspn(in_address, "& \r\n"));
        return NULL;
    }
    TRY(secret_find_token(remote->token_file, token));
    if (!*token)
        return error_new(CODE_UNAUTHORIZED, "set " TOKEN_VARIABLE ", or give --token-file FILE",
                         "there is no token for the agent");
    return NULL;
}

struct question {
    const char *path;   // below /api/v1
    const json_t *body; // makes it a POST
    FILE *sink;         // if given, it gets the reply
    long timeout_s;     // 0 for none
};

static struct error *ask(const struct remote *remote, struct question question, json_t **reply)
{
    g_autofree char *base = remote_address(remote);
    bool in_the_clear = false;
    TRY(client_check_url(base, &in_the_clear));
    if (in_the_clear && !remote->plain_http)
        return error_new(CODE_USAGE,
                         "use https or 'ssh -L', or on a network that you trust add --plain-http",
                         "%s would get the token in the clear", base);
    g_autofree char *token = NULL;
    TRY(find_token(remote, &token));
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", token, NULL);
    g_autofree char *url = g_build_path("/", base, "api/v1", question.path, NULL);
    g_autofree char *json = question.body ? json_dumps(question.body, JSON_COMPACT) : NULL;
    struct call call = {.method = json ? "POST" : "GET",
                        .url = url,
                        .headers = (const char *[]){authorization, NULL},
                        .json = json,
                        .ca_file = remote->ca_file,
                        .timeout_s = question.timeout_s,
                        .sink = question.sink};
    unsigned status = 0;
    g_autoptr(GString) text = g_string_new(NULL);
    TRY(client_call(&call, &status, text));
    if (question.sink && http_succeeded(status))
        return NULL;

    g_autoptr(json_t) parsed = json_loadb(text->str, text->len, 0, NULL);
    TRY(error_from_json(parsed));
    if (!json_is_object(parsed) || !http_succeeded(status))
        return error_new(CODE_UNREACHABLE, "give the address that 'hotline serve' printed",
                         "%s answered with status %u, and not as a Hotline agent does", base,
                         status);
    *reply = g_steal_pointer(&parsed);
    return NULL;
}

static json_t *texts_of_list(const GPtrArray *list)
{
    json_t *texts = json_array();
    for (unsigned i = 0; i < list->len; i++)
        json_array_append_new(texts, json_text(list->pdata[i]));
    return texts;
}

static json_t *text_of_ids(const GArray *ids)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < ids->len; i++)
        g_string_append_printf(text, "%s%u", i ? "," : "", g_array_index(ids, uint32_t, i));
    return json_string(text->str);
}

// The field as the agent takes it, or NULL if it still holds its default.
static json_t *changed_value(const struct option_spec *spec, const void *field, const void *unset)
{
    switch (spec->type) {
    case OPTION_FLAG:
        return *(bool *)field ? json_true() : NULL;
    case OPTION_TEXT:
    case OPTION_PATH:
        return *(char **)field ? json_text(*(char **)field) : NULL;
    case OPTION_CHOICE:
        return *(int *)field != *(int *)unset ? json_string(spec->choices[*(int *)field]) : NULL;
    case OPTION_TEXTS:
    case OPTION_LIST:
        return *(GPtrArray **)field ? texts_of_list(*(GPtrArray **)field) : NULL;
    case OPTION_IDS:
        return *(GArray **)field ? text_of_ids(*(GArray **)field) : NULL;
    case OPTION_NUMBER:
        return *(double *)field != *(double *)unset ? json_sprintf("%.17g", *(double *)field)
                                                    : NULL;
    default:
        if (*(uint64_t *)field == *(uint64_t *)unset)
            return NULL;
        return json_sprintf("%" G_GUINT64_FORMAT "%s", *(uint64_t *)field,
                            spec->type == OPTION_DURATION ? "ns" : "");
    }
}

static void add_changed(json_t *object, const struct option_spec *table, const void *values,
                        const void *defaults)
{
    for (const struct option_spec *spec = table; spec->name; spec++) {
        json_t *value = changed_value(spec, (const char *)values + spec->offset,
                                      (const char *)defaults + spec->offset);
        if (value)
            json_object_set_new(object, spec->name, value);
    }
}

static void append_parameter(GString *path, const char *name, const json_t *value)
{
    for (size_t i = 0; i < MAX(json_array_size(value), 1); i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        g_string_append_printf(path, "&%s=", name);
        g_string_append_uri_escaped(path, json_is_string(item) ? json_string_value(item) : "true",
                                    NULL, FALSE);
    }
}

static void append_query(GString *path, const char *format, const struct query *query)
{
    g_string_append_printf(path, "?format=%s", format);
    g_autoptr(json_t) given = json_object();
    add_changed(given, query_filter_table, query, &QUERY_DEFAULTS);
    add_changed(given, query_shape_table, query, &QUERY_DEFAULTS);
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        append_parameter(path, json_object_iter_key(at), json_object_iter_value(at));
}

struct error *remote_list(const struct remote *remote, json_t **reply)
{
    return ask(remote, (struct question){"results"}, reply);
}

static struct error *newest_id(const struct remote *remote, bool live, char **id)
{
    g_autoptr(json_t) list = NULL;
    TRY(remote_list(remote, &list));
    const json_t *rows = json_object_get(list, "rows");
    for (size_t i = 0; i < json_array_size(rows) && !*id; i++) {
        const char *state = json_string_value(json_object_get(json_array_get(rows, i), "state"));
        if (!live || g_strcmp0(state, "recording") == 0 || g_strcmp0(state, "paused") == 0)
            *id = g_strdup(json_string_value(json_object_get(json_array_get(rows, i), "id")));
    }
    return *id ? NULL
               : error_new(CODE_NOT_FOUND, "start one: hotline record --agent URL --pid PID",
                           "the agent has no %s", live ? "recording under way" : "result");
}

static struct error *result_part(const struct remote *remote, const char *result, bool live,
                                 const char *part, GString **path)
{
    if (result && strchr(result, '/'))
        return error_new(CODE_USAGE, "'hotline list --agent URL' shows the ids",
                         "an agent knows a result by its id, and not by a path such as %s", result);
    g_autofree char *id = result ? result_id(result) : NULL;
    if (!id)
        TRY(newest_id(remote, live, &id));
    *path = g_string_append_uri_escaped(g_string_new("results/"), id, NULL, FALSE);
    g_string_append_printf(*path, "/%s", part);
    return NULL;
}

struct error *remote_view(const struct remote *remote, const char *result, const char *view,
                          const struct query *query, json_t **reply)
{
    g_autoptr(GString) path = NULL;
    TRY(result_part(remote, result, false, view, &path));
    append_query(path, "json", query);
    return ask(remote, (struct question){path->str}, reply);
}

struct error *remote_export(const struct remote *remote, const char *result, const char *format,
                            const struct query *query, FILE *out)
{
    g_autoptr(GString) path = NULL;
    TRY(result_part(remote, result, false, "export", &path));
    append_query(path, format, query);
    return ask(remote, (struct question){path->str, .sink = out}, NULL);
}

struct error *remote_download(const struct remote *remote, const char *result, FILE *out)
{
    g_autoptr(GString) path = NULL;
    TRY(result_part(remote, result, false, "file", &path));
    return ask(remote, (struct question){path->str, .sink = out}, NULL);
}

struct error *remote_control(const struct remote *remote, const char *result,
                             enum control_verb verb, const char *text, json_t **reply)
{
    g_autoptr(GString) path = NULL;
    TRY(result_part(remote, result, true, control_verb_names[verb], &path));
    g_autoptr(json_t) body = text ? json_pack("{s:o}", "text", json_text(text)) : json_object();
    return ask(remote,
               (struct question){path->str, verb == CONTROL_STATUS ? NULL : body,
                                 .timeout_s = CONTROL_TIMEOUT_S},
               reply);
}

struct error *remote_start(const struct remote *remote, const struct record_options *options,
                           json_t **reply)
{
    g_autoptr(json_t) body = json_object();
    add_changed(body, record_option_table, options, &(struct record_options)RECORD_OPTIONS_INIT);
    // These two are about this end.
    json_object_del(body, "output");
    json_object_del(body, "quiet");
    if (options->command)
        json_object_set_new(body, "command",
                            texts_of_list(&(GPtrArray){(void **)options->command,
                                                       g_strv_length(options->command)}));
    TRY(ask(remote, (struct question){"results", body}, reply));
    if (!json_is_string(json_object_get(*reply, "id")))
        return error_new(CODE_UNREACHABLE, "check the address", "the agent named no result");
    return NULL;
}
