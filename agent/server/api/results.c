// Results as files: listing, download, upload and deletion.
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "result/file.h"
#include "server/api/api.h"
#include "server/continuous/segments.h"

struct error *results_usage(const struct agent *agent, uint64_t *bytes, unsigned *count)
{
    g_autoptr(GPtrArray) entries = NULL;
    TRY(result_list(agent->folder, &entries));
    *bytes = 0;
    *count = entries->len;
    for (unsigned i = 0; i < entries->len; i++)
        *bytes += ((struct result_entry *)entries->pdata[i])->bytes;
    return NULL;
}

struct error *results_room(const struct agent *agent, uint64_t needed_bytes, uint64_t *room_bytes)
{
    uint64_t used = 0, limit = agent->options->results_limit_bytes;
    TRY(results_usage(agent, &used, &(unsigned){0}));
    *room_bytes = limit - MIN(used, limit);
    if (*room_bytes >= needed_bytes)
        return NULL;
    g_autofree char *used_text = g_format_size(used), *limit_text = g_format_size(limit);
    return error_new(
        CODE_DISK_FULL, "delete some results, or start the agent with a larger --results-limit",
        "there is no room for another result: the folder holds %s, and its limit is %s", used_text,
        limit_text);
}

// There are hundreds of segments, so each one's row is remembered until its file changes.
static json_t *segment_row(struct agent *agent, const char *path)
{
    AUTO_FILESET files = fileset_create(path);
    AUTO_ERROR unopened = fileset_add(files, path);
    if (unopened || files->live)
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
    TRY(results_usage(agent, &bytes, &(unsigned){0}));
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
        json_object_del(row, "id");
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

static struct error *find_file(struct agent *agent, struct exchange *exchange,
                               struct fileset **files)
{
    TRY(exchange_parse_nothing(exchange));
    return fileset_find(agent->folder, exchange->id, files);
}

struct error *api_result(struct agent *agent, struct exchange *exchange)
{
    AUTO_FILESET files = NULL;
    TRY(find_file(agent, exchange, &files));
    reply_json(exchange, HTTP_OK, views_list_row(files->paths->pdata[0]));
    return NULL;
}

struct error *api_delete(struct agent *agent, struct exchange *exchange)
{
    AUTO_FILESET files = NULL;
    TRY(find_file(agent, exchange, &files));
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
    AUTO_FILESET files = NULL;
    TRY(find_file(agent, exchange, &files));
    g_autofree char *version = fileset_version(files);
    g_autofree char *tag = exchange_tag(exchange, version);
    if (!files->live && reply_is_unchanged(exchange, tag))
        return NULL;
    g_autofree char *name = result_path(NULL, files->id);
    reply_as_download(exchange, name);
    reply_file(exchange, files->bytes, g_steal_fd(&files->fd));
    return NULL;
}

static struct error *id_is_taken(const char *id)
{
    return error_new(CODE_CONFLICT, "choose another id, or delete that result first",
                     "there is a result '%s' already", id);
}

// The body goes to a hidden file, which becomes a result only once it is whole and readable.
struct error *api_prepare_upload(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    TRY(fileset_check_id(exchange->id));
    g_autofree char *path = result_path(agent->folder, exchange->id);
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return id_is_taken(exchange->id);
    g_autofree char *hidden = g_build_filename(agent->folder, ".upload-XXXXXX", NULL);
    exchange->body_fd = mkostemp(hidden, O_CLOEXEC);
    if (exchange->body_fd < 0)
        return error_new(CODE_IO, "let the agent write to its results folder",
                         "cannot store an upload: %m");
    exchange->body_path = g_steal_pointer(&hidden);
    exchange->body_limit = agent->options->upload_limit_bytes;
    TRY(exchange_check_size(exchange, exchange_announced_bytes(exchange)));
    return results_room(agent, MAX(exchange_announced_bytes(exchange), 1), &(uint64_t){0});
}

static struct error *check_upload(const struct agent *agent, const struct exchange *exchange)
{
    AUTO_PROFILE profile = NULL;
    AUTO_ERROR error = profile_open_within(exchange->id, (const char *[]){exchange->body_path}, 1,
                                           agent->options->cache_limit_bytes, &profile);
    if (error) {
        g_autoptr(GString) message = g_string_new(error->message);
        g_string_replace(message, exchange->body_path, "the upload", 0);
        return error_new(error->code,
                         error->code == CODE_TOO_LARGE
                             ? "if it is genuine, start the agent with a larger --cache-limit"
                             : error->fix,
                         "%s", message->str);
    }
    if (profile->cut_bytes == exchange->body_bytes)
        return error_new(CODE_BAD_INPUT, "send the file as the body, as 'curl -T FILE' does",
                         "the upload is empty, or ends inside its first frame");
    return NULL;
}

struct error *api_upload(struct agent *agent, struct exchange *exchange)
{
    TRY(results_room(agent, exchange->body_bytes, &(uint64_t){0}));
    TRY(check_upload(agent, exchange));
    g_autofree char *path = result_path(agent->folder, exchange->id);
    if (link(exchange->body_path, path) < 0)
        return errno == EEXIST ? id_is_taken(exchange->id)
                               : error_new(CODE_IO, "keep results on a file system with hard links",
                                           "cannot store the upload as '%s': %m", exchange->id);
    monitor_wake(agent->monitor);
    reply_json(exchange, HTTP_CREATED, views_list_row(path));
    return NULL;
}
