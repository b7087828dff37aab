#include "symbols/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define LARGEST_MESSAGE (64 << 20)

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool wire_send(int socket, const GByteArray *message, int fd)
{
    uint32_t size = message->len;
    union control control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct iovec parts[] = {{&size, sizeof size}, {message->data, size}};
    struct msghdr header = {.msg_iov = parts,
                            .msg_iovlen = G_N_ELEMENTS(parts),
                            .msg_control = fd < 0 ? NULL : &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof control};
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
    if (sent < (ssize_t)sizeof size)
        return false;
    for (size_t done = sent - sizeof size; done < size; done += sent) {
        sent = TEMP_FAILURE_RETRY(send(socket, message->data + done, size - done, MSG_NOSIGNAL));
        if (sent <= 0)
            return false;
    }
    return true;
}

GByteArray *wire_receive(int socket, int *fd)
{
    uint32_t size = 0;
    union control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){&size, sizeof size},
                            .msg_iovlen = 1,
                            .msg_control = fd ? &control : NULL,
                            .msg_controllen = fd ? sizeof control : 0};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_WAITALL)) != sizeof size ||
        size > LARGEST_MESSAGE)
        return NULL;
    if (fd && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    g_autoptr(GByteArray) message = g_byte_array_set_size(g_byte_array_new(), size);
    for (ssize_t done = 0, got = 0; done < size; done += got) {
        got = TEMP_FAILURE_RETRY(recv(socket, message->data + done, size - done, MSG_WAITALL));
        if (got <= 0)
            return NULL;
    }
    return g_steal_pointer(&message);
}
