#include "record/tasks/channel.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/embed.h"
#include "binary/elf_headers.h"
#include "result/control.h"
#include "runtimes/launch.h"

#define LIBRARY_VARIABLE "INTEL_LIBITTNOTIFY64"
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
// Above the numbers that a program or shell would choose for itself.
#define FIRST_LENT_FD 200
#define RETRY_US 1000

EMBED_FILE(itt_collector, "itt-collector.so");

struct tasks_channel {
    struct itt_channel *shared;
    int lent_fds[2];
    const char *uuid;
    GThread *listener;
    int is_ending; // atomic
};

// The API's static part holds the name of the variable that it reads.
static bool is_instrumented(const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(Elf) elf = elf_headers_open(fd);
    GElf_Shdr header;
    if (!elf || !elf_headers_section(elf, ".rodata", &header))
        return false;
    char block[65536];
    for (uint64_t at = 0; at < header.sh_size; at += sizeof(block) - sizeof(LIBRARY_VARIABLE)) {
        ssize_t size = pread(fd, block, MIN(sizeof(block), header.sh_size - at),
                             (off_t)(header.sh_offset + at));
        if (size <= 0)
            return false;
        if (memmem(block, (size_t)size, LIBRARY_VARIABLE, sizeof(LIBRARY_VARIABLE)))
            return true;
    }
    return false;
}

// A sealed file in memory that the command inherits, or -1.
static int lend(const char *name, const void *bytes, size_t count, size_t size, int seals)
{
    AUTO_FD int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)size) < 0 || write(fd, bytes, count) != (ssize_t)count ||
        fcntl(fd, F_ADD_SEALS, seals) < 0)
        return -1;
    return fcntl(fd, F_DUPFD, FIRST_LENT_FD);
}

struct tasks_channel *tasks_channel_offer(struct launch_settings *settings)
{
    g_autofree char *executable =
        runtime_launch_executable(settings->words, settings->env, settings->cwd);
    // Hotline names the variable too.
    g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
    if (!executable || g_strcmp0(executable, own) == 0 ||
        runtime_launch_variable(settings->env, LIBRARY_VARIABLE) || !is_instrumented(executable))
        return NULL;
    const uint64_t magic = ITT_CHANNEL_MAGIC;
    const size_t library_size = EMBEDDED_SIZE(itt_collector);
    AUTO_FD int library_fd =
        lend("hotline-itt.so", itt_collector, library_size, library_size, SEALS | F_SEAL_WRITE);
    AUTO_FD int channel_fd =
        lend("hotline-itt", &magic, sizeof(magic), sizeof(struct itt_channel), SEALS);
    void *shared = library_fd < 0 ? MAP_FAILED
                                  : mmap(NULL, sizeof(struct itt_channel), PROT_READ | PROT_WRITE,
                                         MAP_SHARED, channel_fd, 0);
    if (shared == MAP_FAILED)
        return NULL;
    g_ptr_array_add(settings->env,
                    g_strdup_printf(LIBRARY_VARIABLE "=/proc/self/fd/%d", library_fd));
    g_ptr_array_add(settings->env, g_strdup_printf(ITT_CHANNEL_VARIABLE "=%d", channel_fd));
    struct tasks_channel *channel = g_new(struct tasks_channel, 1);
    *channel = (struct tasks_channel){
        shared, .lent_fds = {g_steal_fd(&library_fd), g_steal_fd(&channel_fd)}};
    return channel;
}

// False if the socket is not there, as in the first moment of a recording.
static bool send_request(const struct tasks_channel *channel, enum control_verb verb)
{
    struct sockaddr_un address;
    socklen_t size = control_address(channel->uuid, &address);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    char packet = (char)verb;
    if (connect(fd, (struct sockaddr *)&address, size) < 0 ||
        send(fd, &packet, 1, MSG_NOSIGNAL) < 0)
        return false;
    recv(fd, &packet, 1, 0);
    return true;
}

static void *listen_for_requests(void *context)
{
    struct tasks_channel *channel = context;
    struct itt_channel *shared = channel->shared;
    for (uint32_t answered = 0; !g_atomic_int_get(&channel->is_ending);) {
        uint32_t requests = __atomic_load_n(&shared->requests, __ATOMIC_SEQ_CST);
        bool pause = __atomic_load_n(&shared->wants_pause, __ATOMIC_SEQ_CST);
        if (requests == answered) {
            itt_wait(&shared->requests, requests, 1);
        } else if (send_request(channel, pause ? CONTROL_PAUSE : CONTROL_RESUME)) {
            __atomic_store_n(&shared->answers, answered = requests, __ATOMIC_SEQ_CST);
            itt_wake(&shared->answers);
        } else {
            g_usleep(RETRY_US);
        }
    }
    return NULL;
}

void tasks_channel_listen(struct tasks_channel *channel, const char *uuid)
{
    fd_clear(&channel->lent_fds[0]);
    fd_clear(&channel->lent_fds[1]);
    channel->uuid = uuid;
    channel->listener = g_thread_new("itt", listen_for_requests, channel);
}

void tasks_channel_destroy(struct tasks_channel *channel)
{
    if (!channel)
        return;
    struct itt_channel *shared = channel->shared;
    g_atomic_int_set(&channel->is_ending, true);
    __atomic_store_n(&shared->is_closed, true, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&shared->requests, 1, __ATOMIC_SEQ_CST);
    itt_wake(&shared->requests);
    itt_wake(&shared->answers);
    g_clear_pointer(&channel->listener, g_thread_join);
    fd_clear(&channel->lent_fds[0]);
    fd_clear(&channel->lent_fds[1]);
    munmap(shared, sizeof(*shared));
    g_free(channel);
}

struct itt_channel *tasks_channel_memory(const struct tasks_channel *channel)
{
    return channel->shared;
}
