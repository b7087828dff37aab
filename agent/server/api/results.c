// Results as files: listing, download and deletion.
#include <string.h>

#include "base/cleanup.h"
#include "result/file.h"
#include "server/api/api.h"
#include "server/continuous/segments.h"

// There are hundreds of segments, so each one's row is remembered until its file changes.
static json_t *segment_row(struct agent *agent, const char *path)
{
    AUTO_FILESET files = fileset_peek(path);
    if (!files->paths->len || files->live)
        return views_list_row(path);
    g_autofree char *key = fileset_version(files);
    g_autoptr(GBytes) known = memo_find(agent->memo, key);
    if (known)
        return json_loadb(g_bytes_get_data(known, NULL), g_bytes_get_size(known), 0, NULL);
    json_t *row = views_list_row(path);
    char *text = json_dumps(row, JSON_COMPACT);
    known = g_bytes_new_take(text, strlen(text));
    memo_keep(agent->memo, key, known);
    return row;
}

struct error *api_results(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    json_t *list = NULL;
    uint64_t bytes = 0;
    TRY(quota_usage(agent->quota, &bytes, &(unsigned){0}));
    TRY(views_list(agent->folder, &list));
    json_object_set_new(list, "bytes", json_integer((json_int_t)bytes));
    json_object_set_new(list, "limit_bytes",
                        json_integer((json_int_t)agent->options->results_limit_bytes));
    reply_json(exchange, HTTP_OK, list);
    return NULL;
}

struct error *api_continuous(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    g_autoptr(GArray) segments = segments_list(agent->folder);
    json_t *rows = json_array();
    uint64_t bytes = 0;
    for (unsigned i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        json_t *row = segment_row(agent, segment->path);
        json_object_set_new(row, "since", json_real(segment->since_unix_s));
        json_object_set_new(row, "until", json_real(segment->until_unix_s));
        json_array_append_new(rows, row);
        bytes += segment->bytes;
    }
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    if (agent->continuous)
        continuous_diagnose(agent->continuous, diagnoses);
    reply_json(exchange, HTTP_OK,
               json_pack("{s:b,s:I,s:o,s:o}", "enabled", agent->options->continuous, "bytes",
                         (json_int_t)bytes, "rows", rows, "diagnostics",
                         diagnoses_to_json(diagnoses)));
    return NULL;
}

struct error *api_result(struct agent *agent, struct exchange *exchange)
{
    AUTO_FILESET files = NULL;
    TRY(exchange_parse_nothing(exchange));
    TRY(lookup_file(agent, exchange->id, &files));
    reply_json(exchange, HTTP_OK, views_list_row(files->paths->pdata[0]));
    return NULL;
}

struct error *api_delete(struct agent *agent, struct exchange *exchange)
{
    AUTO_FILESET files = NULL;
    TRY(exchange_parse_nothing(exchange));
    TRY(fileset_find(agent->folder, exchange->id, &files));
    // A recorder holds its file for a moment after it has finished it.
    g_autoptr(json_t) row = files->live ? views_list_row(files->paths->pdata[0]) : NULL;
    if (row && g_strcmp0(json_string_value(json_object_get(row, "state")),
                         profile_state_names[PROFILE_FINISHED]) != 0)
        return error_new(CODE_CONFLICT, "stop it first", "'%s' is still being recorded", files->id);
    if (unlink(files->paths->pdata[0]) < 0)
        return error_new(CODE_IO, "let the agent write to its results folder",
                         "cannot delete '%s': %m", files->id);
    monitor_wake(agent->monitor);
    exchange->reply.status = HTTP_NO_CONTENT;
    return NULL;
}

struct error *api_download(struct agent *agent, struct exchange *exchange)
{
    struct query range = QUERY_DEFAULTS;
    for (const char *const *name = (const char *[]){"since", "until", NULL}; *name; name++) {
        const char *given = exchange_take(exchange, *name);
        if (given)
            TRY(query_assign(&range, *name, given));
    }
    TRY(exchange_parse_nothing(exchange));
    AUTO_FILESET files = NULL;
    TRY(lookup_to_download(agent, exchange->id, &range, &files));
    g_autofree char *version = fileset_version(files);
    g_autofree char *tag = exchange_tag(exchange, version);
    if (!files->live && reply_is_unchanged(exchange, tag))
        return NULL;
    g_autofree char *name = result_path(NULL, files->id);
    reply_as_download(exchange, name);
    reply_file(exchange, files->bytes, g_steal_fd(&files->fd));
    return NULL;
}
