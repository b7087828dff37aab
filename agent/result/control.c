#include "result/control.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "result/file.h"
#include "result/reader.h"

// Stopping waits for the last names.
#define PATIENCE_S 60
#define REPLY_BYTES 4096

const char *const control_verb_names[] = {"status", "pause", "resume", "stop", "mark", NULL};

// An abstract name, since it goes away with the recorder and needs no folder that both can reach.
socklen_t control_address(const char *uuid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "hotline/%s", uuid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static struct error *not_recorded(const char *path)
{
    return error_new(CODE_CONFLICT, "'hotline list' shows which results are",
                     "%s is not being recorded", path);
}

static struct error *find_recorder(int result_fd, const char *path, struct sockaddr_un *address,
                                   socklen_t *size)
{
    if (!result_is_being_recorded(result_fd))
        return not_recorded(path);
    AUTO_READER reader = result_reader_create(result_fd, path);
    g_autoptr(Result__Chunk) chunk = NULL;
    TRY(result_reader_next(reader, true, &chunk));
    if (!chunk || chunk->n_recordings == 0)
        return error_new(CODE_BUSY, "try again in a moment",
                         "the recording of %s is still starting", path);
    *size = control_address(chunk->recordings[0]->uuid, address);
    return NULL;
}

static struct error *connect_to_recorder(const char *path, int socket_fd)
{
    AUTO_FD int result_fd = -1;
    TRY(result_open_to_read(path, &result_fd));
    struct sockaddr_un address;
    socklen_t size = 0;
    TRY(find_recorder(result_fd, path, &address, &size));
    struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(socket_fd, (struct sockaddr *)&address, size) == 0)
        return NULL;
    if (!result_is_being_recorded(result_fd))
        return not_recorded(path);
    return error_new(CODE_CONFLICT,
                     "run it on the recorder's machine and in its network namespace, or stop the "
                     "recorder with SIGTERM",
                     "the recorder of %s cannot be reached from here", path);
}

struct error *control_send(const char *result_path, enum control_verb verb, const char *text,
                           json_t **reply)
{
    if (text && strlen(text) > CONTROL_TEXT_LIMIT)
        return error_new(CODE_USAGE, "give it a shorter name",
                         "a mark's name is limited to %d bytes", CONTROL_TEXT_LIMIT);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    TRY(connect_to_recorder(result_path, fd));
    g_autoptr(GString) request = g_string_prepend_c(g_string_new(text), (char)verb);
    send(fd, request->str, request->len, MSG_NOSIGNAL);

    char answer[REPLY_BYTES];
    ssize_t size = recv(fd, answer, sizeof(answer), 0);
    // A refusal leaves the request unread, which shows as a reset before the reply.
    if (size < 0 && errno == ECONNRESET)
        size = recv(fd, answer, sizeof(answer), 0);
    if (size < 0 && errno == EAGAIN)
        return error_new(CODE_BUSY, "if it is stopped, continue it with 'fg' or 'kill -CONT'",
                         "the recorder of %s did not answer in %d s", result_path, PATIENCE_S);
    g_autoptr(json_t) parsed = size > 0 ? json_loadb(answer, (size_t)size, 0, NULL) : NULL;
    if (!parsed)
        return not_recorded(result_path);
    TRY(error_from_json(parsed));
    *reply = g_steal_pointer(&parsed);
    return NULL;
}
