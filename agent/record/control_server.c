#include "record/control_server.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/progress.h"
#include "result/control.h"

#define BACKLOG 64

int control_server_open(const struct recording *recording)
{
    struct sockaddr_un address;
    socklen_t size = control_address(recording->uuid, &address);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, BACKLOG) == 0)
        return g_steal_fd(&fd);
    log_info("no control socket: %m");
    return -1;
}

static bool may_control(int client_fd, const struct recording *recording)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    struct stat result;
    if (getsockopt(client_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        fstat(recording->result_fd, &result) < 0)
        return false;
    return peer.uid == 0 || peer.uid == geteuid() || peer.uid == result.st_uid;
}

static void carry_out(struct recording *recording, enum control_verb verb, const char *text)
{
    if (verb == CONTROL_PAUSE)
        progress_pause(recording);
    else if (verb == CONTROL_RESUME)
        progress_resume(recording);
    else if (verb == CONTROL_STOP)
        progress_finish(recording, "stopped");
    else if (verb == CONTROL_MARK)
        progress_mark(recording, text);
}

static json_t *describe(const struct recording *recording)
{
    static const char *const states[] = {"recording", "paused", "finished"};
    Result__Status status = progress_status(recording);
    return json_pack("{s:s,s:f,s:f,s:I,s:I,s:I}", "state", states[status.state], "elapsed_s",
                     seconds_from_ns(status.elapsed_ns), "paused_s",
                     seconds_from_ns(status.paused_ns), "samples", (json_int_t)status.samples,
                     "lost_samples", (json_int_t)status.lost_samples, "bytes",
                     (json_int_t)result_writer_bytes(recording->writer));
}

static json_t *serve(int client_fd, struct recording *recording)
{
    if (!may_control(client_fd, recording)) {
        AUTO_ERROR refusal = error_new(CODE_NO_PERMISSION,
                                       "run it as the user who started the recording, or with sudo",
                                       "only its owner and root may control this recording");
        return error_to_json(refusal);
    }
    struct timeval patience = {.tv_sec = 1};
    setsockopt(client_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    char request[1 + CONTROL_TEXT_LIMIT + 1] = "";
    if (recv(client_fd, request, sizeof(request) - 1, 0) > 0)
        carry_out(recording, (enum control_verb)request[0], request + 1);
    return describe(recording);
}

void control_server_answer(int listener_fd, struct recording *recording)
{
    AUTO_FD int client_fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
    if (client_fd < 0)
        return;
    g_autoptr(json_t) reply = serve(client_fd, recording);
    g_autofree char *text = json_dumps(reply, JSON_COMPACT);
    send(client_fd, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
}
