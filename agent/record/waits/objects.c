#include "record/waits/objects.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "record/stack_builder.h"

// Past this many the table starts afresh, and an object may get a second id.
#define MOST_REMEMBERED 100000
// Each name is a question to the symbolizer. Objects beyond this are known by their address.
#define MOST_NAMES_PER_FLUSH 200
// A variable lies after its module's code, and no further than this.
#define VARIABLE_REACH (UINT64_C(1) << 32)
#define MUTEX_CONTENDED 2

struct call_kind {
    long number;
    const char *kind;
    bool on_file;     // its first argument is a descriptor
    const char *name; // otherwise
};

static const struct call_kind call_kinds[] = {
    {SYS_nanosleep, "sleep"},
    {SYS_clock_nanosleep, "sleep"},
    // After a stop and a continue; nearly always a sleep or a poll.
    {SYS_restart_syscall, "sleep"},
    {SYS_ppoll, "poll"},
    {SYS_pselect6, "poll"},
    {SYS_epoll_pwait, "poll"},
    {SYS_epoll_pwait2, "poll"},
    {SYS_wait4, "join", .name = "child process"},
    {SYS_waitid, "join", .name = "child process"},
    {SYS_clone, "join", .name = "child process"},
    {SYS_clone3, "join", .name = "child process"},
    {SYS_rt_sigsuspend, "signal"},
    {SYS_rt_sigtimedwait, "signal"},
    {SYS_semop, "semaphore"},
    {SYS_semtimedop, "semaphore"},
    {SYS_flock, "file-lock", true},
    {SYS_fcntl, "file-lock", true},
    {SYS_read, "io", true},
    {SYS_write, "io", true},
    {SYS_readv, "io", true},
    {SYS_writev, "io", true},
    {SYS_pread64, "io", true},
    {SYS_pwrite64, "io", true},
    {SYS_preadv, "io", true},
    {SYS_pwritev, "io", true},
    {SYS_preadv2, "io", true},
    {SYS_pwritev2, "io", true},
    {SYS_fsync, "io", true},
    {SYS_fdatasync, "io", true},
    {SYS_sync_file_range, "io", true},
    {SYS_syncfs, "io", true},
    {SYS_fallocate, "io", true},
    {SYS_ftruncate, "io", true},
    {SYS_getdents64, "io", true},
    {SYS_sendfile, "io", true},
    {SYS_splice, "io", true},
    {SYS_copy_file_range, "io", true},
    {SYS_ioctl, "io", true},
    {SYS_readahead, "io", true},
    {SYS_accept, "socket", true},
    {SYS_accept4, "socket", true},
    {SYS_connect, "socket", true},
    {SYS_recvfrom, "socket", true},
    {SYS_recvmsg, "socket", true},
    {SYS_recvmmsg, "socket", true},
    {SYS_sendto, "socket", true},
    {SYS_sendmsg, "socket", true},
    {SYS_sendmmsg, "socket", true},
    {SYS_openat, "io"},
    {SYS_close, "io"},
    {SYS_newfstatat, "io"},
    {SYS_statx, "io"},
    {SYS_unlinkat, "io"},
    {SYS_renameat2, "io"},
    {SYS_mkdirat, "io"},
    {SYS_sync, "io"},
    {SYS_msync, "io"},
    {SYS_execve, "io"},
    {SYS_io_getevents, "io"},
    {SYS_io_submit, "io"},
    {SYS_io_uring_enter, "poll"},
    {SYS_mmap, "memory"},
    {SYS_munmap, "memory"},
    {SYS_mprotect, "memory"},
    {SYS_madvise, "memory"},
    {SYS_mremap, "memory"},
    {SYS_brk, "memory"},
    {SYS_futex_waitv, "futex"},
#ifdef __x86_64__
    {SYS_poll, "poll"},
    {SYS_select, "poll"},
    {SYS_epoll_wait, "poll"},
    {SYS_pause, "signal"},
    {SYS_vfork, "join", .name = "child process"},
    {SYS_open, "io"},
    {SYS_unlink, "io"},
    {SYS_rename, "io"},
    {SYS_mkdir, "io"},
#endif
};

struct object {
    uint32_t id, pid;
    const char *kind;
    char *name;
    uint64_t address;
    // Where to look for a variable.
    uint32_t module_id;
    uint64_t elf_addr;
};

struct wait_objects {
    struct recording *recording;
    GHashTable *ids; // by a text that holds all that tells an object apart
    GArray *unwritten;
    uint32_t last_id;
};

static void object_clear(void *item)
{
    g_free(((struct object *)item)->name);
}

struct wait_objects *wait_objects_create(struct recording *recording)
{
    struct wait_objects *objects = g_new(struct wait_objects, 1);
    *objects = (struct wait_objects){recording,
                                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                     g_array_new(FALSE, FALSE, sizeof(struct object))};
    g_array_set_clear_func(objects->unwritten, object_clear);
    return objects;
}

void wait_objects_destroy(struct wait_objects *objects)
{
    if (!objects)
        return;
    g_hash_table_unref(objects->ids);
    g_array_unref(objects->unwritten);
    g_free(objects);
}

const char *futex_wait_kind(const struct waited_call *call)
{
    if (call->number != SYS_futex)
        return NULL;
    int operation = (int)call->arguments[1];
    uint32_t expected = (uint32_t)call->arguments[2];
    int command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
        (command == FUTEX_WAIT && (expected == MUTEX_CONTENDED || expected & FUTEX_WAITERS) &&
         expected != UINT32_MAX))
        return "mutex";
    // The kernel clears a thread's id when it exits, and wakes as if the word were shared.
    if (operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && expected > MUTEX_CONTENDED + 1 &&
        expected < PID_LIMIT)
        return "join";
    // A condition looks the same, but its function is exported and so always has a name.
    bool like_semaphore =
        command == FUTEX_WAIT_BITSET && operation & FUTEX_CLOCK_REALTIME && expected == 0;
    return like_semaphore ? "semaphore" : "futex";
}

static char *endpoint(int family, const uint8_t *address, unsigned port)
{
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, address, text, sizeof(text));
    return g_strdup_printf(family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port);
}

static char *socket_name(const struct waited_file *file)
{
    if (file->family == AF_UNIX && (file->name[0] || file->name[1]))
        return file->name[0] ? g_strdup_printf("unix %s", file->name)
                             : g_strdup_printf("unix @%s", file->name + 1);
    if (file->family != AF_INET && file->family != AF_INET6)
        return g_strdup_printf("socket:[%llu]", file->inode);
    const char *protocol = file->socket_type == SOCK_STREAM ? "tcp" : "udp";
    g_autofree char *local = endpoint(file->family, file->local_address, file->local_port);
    g_autofree char *peer = endpoint(file->family, file->peer_address, file->peer_port);
    return file->peer_port ? g_strdup_printf("%s %s -> %s", protocol, local, peer)
                           : g_strdup_printf("%s %s", protocol, local);
}

// The whole path comes from /proc, if the descriptor still seems to be the same file.
static char *file_name(pid_t pid, const struct waited_call *call)
{
    const struct waited_file *file = &call->file;
    if (S_ISSOCK(file->mode))
        return socket_name(file);
    if (S_ISFIFO(file->mode) && !*file->name)
        return g_strdup_printf("pipe:[%llu]", file->inode);
    if (*file->name == '[')
        return g_strdup_printf("anon_inode:%s", file->name);
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", pid, (int)call->arguments[0]);
    g_autofree char *path = g_file_read_link(link, NULL);
    const char *slash = path ? strrchr(path, '/') : NULL;
    bool same = path && g_str_has_prefix(slash ? slash + 1 : path, file->name);
    return same ? g_steal_pointer(&path) : g_strdup(file->name);
}

static void find_module(struct wait_objects *objects, struct object *object)
{
    struct pipeline *pipeline = objects->recording->pipeline;
    struct process *process = processes_get(pipeline_processes(pipeline), (pid_t)object->pid);
    for (unsigned i = process->mappings->len; i-- > 0;) {
        const struct mapping *mapping = &g_array_index(process->mappings, struct mapping, i);
        if (!mapping->binary || mapping->start > object->address)
            continue;
        if (object->address - mapping->start < VARIABLE_REACH) {
            object->module_id =
                stack_builder_module(pipeline_stack_builder(pipeline), process, mapping->binary);
            object->elf_addr = object->address - mapping->bias;
        }
        return;
    }
}

static struct call_kind kind_of(bool preempted, const struct waited_call *call)
{
    if (preempted || !call)
        return (struct call_kind){.kind = preempted ? "preempted" : "unknown"};
    if (call->number < 0)
        return (struct call_kind){.kind = "page-fault"};
    if (call->number == SYS_futex)
        return (struct call_kind){SYS_futex, futex_wait_kind(call)};
    for (size_t i = 0; i < G_N_ELEMENTS(call_kinds); i++)
        if (call_kinds[i].number == call->number)
            return call_kinds[i];
    return (struct call_kind){.kind = "other"};
}

uint32_t wait_object_of(struct wait_objects *objects, pid_t pid, bool preempted,
                        const struct waited_call *call)
{
    struct call_kind kind = kind_of(preempted, call);
    struct object object = {.kind =
                                kind.on_file && S_ISSOCK(call->file.mode) ? "socket" : kind.kind};
    bool is_futex = kind.number == SYS_futex;
    char key[FILE_NAME_BYTES + 128];
    if (is_futex)
        g_snprintf(key, sizeof(key), "%s %d %llx %llx", object.kind, pid, call->arguments[0],
                   g_str_equal(object.kind, "join") ? call->arguments[2] : 0);
    else if (kind.on_file)
        g_snprintf(key, sizeof(key), "%s %llx %x %s", object.kind, call->file.inode,
                   call->file.peer_port, call->file.name);
    else
        g_strlcpy(key, object.kind, sizeof(key));
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(objects->ids, key));
    if (id)
        return id;

    object.id = ++objects->last_id;
    object.name = kind.on_file ? file_name(pid, call) : g_strdup(kind.name);
    if (is_futex) {
        object.pid = (uint32_t)pid;
        object.address = call->arguments[0];
        if (g_str_equal(object.kind, "join"))
            object.name = g_strdup_printf("thread %u", (uint32_t)call->arguments[2]);
        else
            find_module(objects, &object);
    }
    g_array_append_val(objects->unwritten, object);
    if (g_hash_table_size(objects->ids) == MOST_REMEMBERED)
        g_hash_table_remove_all(objects->ids);
    g_hash_table_insert(objects->ids, g_strdup(key), GUINT_TO_POINTER(object.id));
    return object.id;
}

void wait_objects_flush(struct wait_objects *objects)
{
    const struct recording *recording = objects->recording;
    unsigned asked = 0;
    for (unsigned i = 0; i < objects->unwritten->len; i++) {
        struct object *object = &g_array_index(objects->unwritten, struct object, i);
        if (object->module_id && asked++ < MOST_NAMES_PER_FLUSH)
            object->name = naming_find_variable(pipeline_naming(recording->pipeline),
                                                object->module_id, object->elf_addr);
        g_autofree char *name = g_utf8_make_valid(object->name ? object->name : "", -1);
        Result__WaitObject message = RESULT__WAIT_OBJECT__INIT;
        message.id = object->id;
        message.kind = (char *)object->kind;
        message.name = name;
        message.pid = object->pid;
        message.address = object->address;
        result_writer_add(recording->writer, &message.base, RESULT_TWICE);
    }
    g_array_set_size(objects->unwritten, 0);
}
