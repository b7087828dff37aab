// Uploads. The body goes to a file with no name, which gets one only once it is whole and readable,
// so nothing is left behind however the request or the agent ends.
#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "result/file.h"
#include "server/api/api.h"
#include "server/continuous/segments.h"
#include "server/locked.h"

// A body of unknown size claims room in steps of this.
#define CLAIM_STEP_BYTES (16 << 20)

struct upload {
    struct body_sink sink; // first, so that a pointer to it is one to the upload
    struct claim *claim;
    uint64_t bytes;
    int fd;
    char *path;    // through the descriptor, which nobody else can redirect
    char *stopgap; // its hidden name, on a file system that insists on one
};

static struct error *upload_take(struct body_sink *sink, const char *piece, size_t size)
{
    struct upload *upload = (struct upload *)sink;
    uint64_t bytes = upload->bytes + size;
    if (bytes > claim_bytes(upload->claim))
        TRY(claim_raise(upload->claim, bytes, bytes + CLAIM_STEP_BYTES));
    if (write(upload->fd, piece, size) != (ssize_t)size)
        return error_new(CODE_DISK_FULL, "free some space in the agent's results folder",
                         "cannot store the upload past %" G_GUINT64_FORMAT " bytes", upload->bytes);
    upload->bytes = bytes;
    return NULL;
}

static void upload_destroy(struct body_sink *sink)
{
    struct upload *upload = (struct upload *)sink;
    if (upload->stopgap)
        unlink(upload->stopgap);
    fd_clear(&upload->fd);
    claim_release(upload->claim);
    g_free(upload->stopgap);
    g_free(upload->path);
    g_free(upload);
}

static struct error *open_file(struct upload *upload, const char *folder)
{
    upload->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (upload->fd < 0 && errno == EOPNOTSUPP) { // as on NFS
        upload->stopgap = g_build_filename(folder, ".upload-XXXXXX", NULL);
        upload->fd = mkostemp(upload->stopgap, O_CLOEXEC);
    }
    if (upload->fd < 0)
        return error_new(CODE_IO, "let the agent write to its results folder",
                         "cannot store an upload: %m");
    upload->path = g_strdup_printf("/proc/self/fd/%d", upload->fd);
    return NULL;
}

static struct error *id_is_taken(const char *id)
{
    return error_new(CODE_CONFLICT, "choose another id, or delete that result first",
                     "there is a result '%s' already", id);
}

struct error *api_prepare_upload(struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    TRY(fileset_check_id(exchange->id));
    if (g_str_equal(exchange->id, CONTINUOUS_ID))
        return error_new(CODE_CONFLICT, "choose another id",
                         "'" CONTINUOUS_ID "' is the id of the continuous recording");
    g_autofree char *path = result_path(agent->folder, exchange->id);
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return id_is_taken(exchange->id);

    struct upload *upload = g_new(struct upload, 1);
    *upload = (struct upload){{upload_take, upload_destroy}, claim_create(agent->quota), .fd = -1};
    exchange->sink = &upload->sink;
    exchange->body_limit = agent->options->upload_limit_bytes;
    uint64_t announced_bytes = exchange_announced_bytes(exchange);
    TRY(exchange_check_size(exchange, announced_bytes));
    TRY(claim_raise(upload->claim, MAX(announced_bytes, 1), 0));
    return open_file(upload, agent->folder);
}

static struct error *check_readable(const struct upload *upload, const char *id,
                                    uint64_t memory_limit_bytes)
{
    // Each may take all of that memory.
    static GMutex one_at_a_time;
    LOCKED(&one_at_a_time);
    AUTO_PROFILE profile = NULL;
    AUTO_ERROR error =
        profile_open_within(id, (const char *[]){upload->path}, 1, memory_limit_bytes, &profile);
    if (error) {
        g_autoptr(GString) message = g_string_new(error->message);
        g_string_replace(message, upload->path, "the upload", 0);
        return error_new(error->code,
                         error->code == CODE_TOO_LARGE
                             ? "if it is genuine, start the agent with a larger --cache-limit"
                             : error->fix,
                         "%s", message->str);
    }
    if (profile->cut_bytes == upload->bytes)
        return error_new(CODE_BAD_INPUT, "send the file as the body, as 'curl -T FILE' does",
                         "the upload is empty, or ends inside its first frame");
    return NULL;
}

struct error *api_upload(struct agent *agent, struct exchange *exchange)
{
    struct upload *upload = (struct upload *)exchange->sink;
    TRY(check_readable(upload, exchange->id, agent->options->cache_limit_bytes));
    g_autofree char *path = result_path(agent->folder, exchange->id);
    if (linkat(AT_FDCWD, upload->path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
        return errno == EEXIST ? id_is_taken(exchange->id)
                               : error_new(CODE_IO, "keep results on a file system with hard links",
                                           "cannot store the upload as '%s': %m", exchange->id);
    g_clear_pointer(&upload->claim, claim_release);
    monitor_wake(agent->monitor);
    reply_json(exchange, HTTP_CREATED, views_list_row(path));
    return NULL;
}
