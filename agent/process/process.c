#include "process/process.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "process/address_space.h"
#include "process/mapped_file.h"

// The kernel reports an exit before the process has stopped running.
enum { EXITED_PROCESSES_KEPT = 64 };
// No record tells of a change of user or root.
#define IDENTITY_LIFE_NS (100 * NS_PER_MS)

struct tracked {
    struct process process;
    GHashTable *tids;
    struct identity *identity;
    bool identity_was_seen;
    uint64_t identity_read_ns;
    pid_t inner_pid;
    GQueue *exited; // the queue that it waits in once it has exited
};

struct processes {
    enum process_source source;
    struct binaries *binaries;
    GHashTable *by_pid;
    GQueue exited;
    struct identity *our_identity;
    uint64_t last_serial;
};

static void destroy_process(void *data)
{
    struct tracked *tracked = data;
    if (tracked->exited)
        g_queue_remove(tracked->exited, tracked);
    if (tracked->process.runtime)
        tracked->process.runtime_destroy(tracked->process.runtime);
    g_array_unref(tracked->process.mappings);
    g_free(tracked->process.jitdump_path);
    g_hash_table_unref(tracked->tids);
    identity_unref(tracked->identity);
    g_free(tracked);
}

struct processes *processes_create(enum process_source source)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->source = source;
    processes->binaries = binaries_create();
    processes->by_pid = g_hash_table_new_full(NULL, NULL, NULL, destroy_process);
    processes->our_identity = identity_of_self();
    return processes;
}

void processes_destroy(struct processes *processes)
{
    if (!processes)
        return;
    g_hash_table_unref(processes->by_pid);
    binaries_destroy(processes->binaries);
    identity_unref(processes->our_identity);
    g_free(processes);
}

static struct tracked *find(struct processes *processes, pid_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

// Ends whichever process had the pid. `origin` may be that one, or NULL.
static struct tracked *begin(struct processes *processes, pid_t pid, const struct tracked *origin,
                             const GArray *mappings, uint64_t time_ns)
{
    struct tracked *tracked = g_new0(struct tracked, 1);
    tracked->process = (struct process){.pid = pid,
                                        .serial = ++processes->last_serial,
                                        .start_ns = time_ns,
                                        .mappings = address_space_create(mappings)};
    tracked->process.is_live = processes->source == PROCESSES_LIVE;
    tracked->tids = g_hash_table_new(NULL, NULL);
    g_hash_table_add(tracked->tids, GINT_TO_POINTER(pid));
    tracked->identity = identity_ref(origin ? origin->identity : processes->our_identity);
    tracked->inner_pid = origin && origin->process.pid == pid ? origin->inner_pid : pid;
    g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), tracked);
    return tracked;
}

struct process *processes_find(struct processes *processes, pid_t pid)
{
    return (struct process *)find(processes, pid);
}

struct process *processes_get(struct processes *processes, pid_t pid)
{
    struct process *process = processes_find(processes, pid);
    return process ? process : processes_load(processes, pid);
}

// A JIT compiler announces its jitdump file by mapping it.
static bool is_jitdump(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && g_str_has_prefix(name, "/jit-") && g_str_has_suffix(name, ".dump");
}

static const struct mapping *add_mapping(struct processes *processes, struct tracked *tracked,
                                         const struct mmap_record *record)
{
    struct process *process = &tracked->process;
    struct mapping mapping = {.start = record->start, .end = record->start + record->size};
    if (mapping.end <= mapping.start)
        return NULL;
    if (is_jitdump(record->path)) {
        g_free(process->jitdump_path);
        process->jitdump_path = g_strdup(record->path);
    } else {
        mapped_file_find(processes->binaries, tracked->process.is_live ? process : NULL, record,
                         &mapping);
    }
    if (mapping.binary)
        mapping.bias = mapping.start -
                       binary_mapped_elf_addr(mapping.binary, record->file_offset, record->size);
    // An exec maps the executable first.
    if (!process->executable)
        process->executable = mapping.binary;
    process->mapping_changes++;
    return address_space_add(process->mappings, &mapping);
}

// False if /proc shows none through this thread.
static bool load_mappings(struct processes *processes, struct tracked *tracked, pid_t tid)
{
    g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *link_path = g_strdup_printf("/proc/%d/exe", tid);
    g_autofree char *executable = g_file_read_link(link_path, NULL);
    g_autoptr(FILE) maps = fopen(maps_path, "re");
    g_autofree char *line = NULL;
    bool found = false;
    for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0; found = true) {
        struct mmap_record record = {0};
        uint64_t end = 0;
        char rights[5];
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &record.start, &end, rights, &record.file_offset, &record.device_major,
                   &record.device_minor, &record.inode, &path_at) != 7 ||
            rights[2] != 'x')
            continue;
        line[strcspn(line, "\n")] = '\0';
        record.path = line + path_at;
        record.size = end - record.start;
        const struct mapping *mapping = add_mapping(processes, tracked, &record);
        if (mapping && g_strcmp0(record.path, executable) == 0)
            tracked->process.executable = mapping->binary;
    }
    return found;
}

static void load_threads(struct tracked *tracked)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", tracked->process.pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; tasks && (name = g_dir_read_name(tasks));)
        g_hash_table_add(tracked->tids, GINT_TO_POINTER(strtol(name, NULL, 10)));
}

struct process *processes_load(struct processes *processes, pid_t pid)
{
    struct tracked *tracked = find(processes, pid);
    if (!tracked)
        tracked = begin(processes, pid, NULL, NULL, 0);
    if (!tracked->process.is_live || tracked->process.has_exited)
        return &tracked->process;
    load_threads(tracked);
    // A thread that has exited shows no mappings, even if it is the leader and others live on.
    while (!load_mappings(processes, tracked, process_live_tid(&tracked->process)) &&
           g_hash_table_size(tracked->tids) > 1)
        g_hash_table_remove(tracked->tids, GINT_TO_POINTER(process_live_tid(&tracked->process)));
    process_identity(&tracked->process);
    return &tracked->process;
}

struct process *processes_fork(struct processes *processes, pid_t parent_pid, pid_t pid, pid_t tid,
                               uint64_t time_ns)
{
    // Reading a parent once spares reading each of its children, which may have moved on by now.
    bool may_load = parent_pid == pid || (parent_pid > 0 && parent_pid != getpid());
    struct tracked *parent = may_load ? (struct tracked *)processes_get(processes, parent_pid)
                                      : find(processes, parent_pid);
    if (pid == parent_pid) {
        g_hash_table_add(parent->tids, GINT_TO_POINTER(tid));
        return &parent->process;
    }
    struct tracked *child =
        begin(processes, pid, parent, parent ? parent->process.mappings : NULL, time_ns);
    if (!parent || !parent->process.mappings->len)
        return processes_load(processes, pid);
    child->process.executable = parent->process.executable;
    return &child->process;
}

struct process *processes_exec(struct processes *processes, pid_t pid, uint64_t time_ns)
{
    struct process *process = &begin(processes, pid, find(processes, pid), NULL, time_ns)->process;
    process_identity(process);
    return process;
}

bool processes_exit(struct processes *processes, pid_t pid, pid_t tid)
{
    struct tracked *tracked = find(processes, pid);
    if (!tracked || !g_hash_table_remove(tracked->tids, GINT_TO_POINTER(tid)) ||
        g_hash_table_size(tracked->tids) || tracked->exited)
        return false;
    tracked->process.has_exited = true;
    tracked->exited = &processes->exited;
    g_queue_push_tail(&processes->exited, tracked);
    if (processes->exited.length > EXITED_PROCESSES_KEPT) {
        const struct process *oldest = g_queue_peek_head(&processes->exited);
        g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(oldest->pid));
    }
    return true;
}

const struct mapping *processes_mmap(struct processes *processes, pid_t pid,
                                     const struct mmap_record *record)
{
    return add_mapping(processes, (struct tracked *)processes_get(processes, pid), record);
}

struct identity *process_identity(struct process *process)
{
    struct tracked *tracked = (struct tracked *)process;
    uint64_t now_ns = clock_now_ns();
    if (!tracked->process.is_live || process->has_exited ||
        now_ns - tracked->identity_read_ns < IDENTITY_LIFE_NS)
        return tracked->identity;
    tracked->identity_read_ns = now_ns;
    struct identity *current = identity_read(process_live_tid(process), &tracked->inner_pid);
    if (current) {
        identity_unref(tracked->identity);
        tracked->identity = current;
        tracked->identity_was_seen = true;
    }
    return tracked->identity;
}

struct identity *process_identity_for(struct process *process, const struct binary *binary)
{
    struct identity *identity = process_identity(process);
    struct stat file;
    bool is_doubtful = identity->uid == 0 && !((struct tracked *)process)->identity_was_seen;
    if (is_doubtful && fstat(binary_fd(binary), &file) == 0 && file.st_uid != 0)
        return identity_as_user(identity, file.st_uid);
    return identity_ref(identity);
}

pid_t process_inner_pid(struct process *process)
{
    process_identity(process);
    return ((struct tracked *)process)->inner_pid;
}

pid_t process_live_tid(const struct process *process)
{
    GHashTable *tids = ((const struct tracked *)process)->tids;
    void *tid = GINT_TO_POINTER(process->pid);
    if (!g_hash_table_contains(tids, tid)) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, tids);
        g_hash_table_iter_next(&iterator, &tid, NULL);
    }
    return GPOINTER_TO_INT(tid);
}
