#include "process/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "binary/elf_headers.h"

struct sought {
    struct file_claim claim;
    const struct mmap_record *record;
    struct process *process;
};

enum live_place { IN_MAP_FILES, BELOW_ITS_ROOT, AS_ITS_EXECUTABLE, BELOW_OUR_ROOT, LIVE_PLACES };
enum import_place { AT_ITS_PATH, IN_PERF_CACHE, IMPORT_PLACES };

static int nowhere(void)
{
    errno = ENOENT;
    return -1;
}

static int open_regular(const char *path)
{
    return reopen_regular_file(open(path, O_PATH | O_CLOEXEC));
}

static int open_live(void *context, unsigned place)
{
    const struct sought *sought = context;
    const struct mmap_record *record = sought->record;
    const struct file_claim *claim = &sought->claim;
    pid_t tid = process_live_tid(sought->process);
    g_autofree char *link = NULL;
    switch (place) {
    case IN_MAP_FILES:
        link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, record->start,
                               record->start + record->size);
        break;
    case AS_ITS_EXECUTABLE:
        if (sought->process->executable)
            return nowhere();
        link = g_strdup_printf("/proc/%d/exe", tid);
        break;
    case BELOW_ITS_ROOT:
        // An inode proves that the process had the file. A build id can be forged.
        if (claim->build_id.size)
            return identity_open(process_identity(sought->process), claim->path);
        return reopen_regular_file(identity_find(process_identity(sought->process), claim->path));
    default:
        // /proc gives the paths of a process under chroot as we see them.
        return claim->build_id.size ? nowhere() : open_regular(claim->path);
    }
    // Why a link in /proc fails says nothing about the file.
    int fd = open_regular(link);
    return fd < 0 ? nowhere() : fd;
}

static int open_imported(void *context, unsigned place)
{
    const struct file_claim *claim = &((const struct sought *)context)->claim;
    bool is_vdso = strcmp(claim->path, VDSO_PATH) == 0;
    if (place == AT_ITS_PATH && !is_vdso)
        return open_regular(claim->path);
    if (!claim->build_id.size)
        return nowhere();
    if (place == AT_ITS_PATH)
        return vdso_open_own();
    g_autofree char *id = build_id_text(&claim->build_id);
    g_autofree char *path = g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), id,
                                            id + 2, is_vdso ? "vdso" : "elf");
    return open_regular(path);
}

static int open_vdso(G_GNUC_UNUSED void *context, G_GNUC_UNUSED unsigned place)
{
    return vdso_open_own();
}

// The kernel's names for memory that belongs to no file.
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//", "/anon_hugepage", "/dev/zero", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    }
    return path[0] != '/';
}

static int64_t unix_time_of(uint64_t time_ns)
{
    return time_ns ? (int64_t)(clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + time_ns) : 0;
}

void mapped_file_find(struct binaries *binaries, struct process *process,
                      const struct mmap_record *record, struct mapping *mapping)
{
    // A 32-bit process has a vDSO of its own kind.
    bool is_vdso = strcmp(record->path, VDSO_PATH) == 0 && record->start > UINT32_MAX;
    if (!is_vdso && is_anonymous(record->path))
        return;
    g_autofree char *path = g_strdup(record->path);
    if (g_str_has_suffix(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';

    struct sought sought = {
        .claim = {.path = path,
                  .build_id = record->build_id,
                  .device_major = record->device_major,
                  .device_minor = record->device_minor,
                  .inode = record->inode,
                  .inode_generation = record->inode_generation,
                  .mapped_unix_ns =
                      process ? unix_time_of(record->time_ns) : record->latest_unix_ns},
        .record = record,
        .process = process,
    };
    struct file_search search = {IMPORT_PLACES, open_imported, &sought};
    if (process)
        search = is_vdso ? (struct file_search){1, open_vdso}
                         : (struct file_search){LIVE_PLACES, open_live, &sought};
    struct binary *binary = binaries_get(binaries, &sought.claim, &search);

    // JIT compilers map their code twice from such files, to keep it unwritable where it runs.
    bool is_memory = g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/shm/");
    // .NET names its precompiled code, which it maps from files that are not ELF, like all the
    // rest.
    bool is_assembly = g_str_has_suffix(path, ".dll") || g_str_has_suffix(path, ".exe");
    if ((!is_memory && !is_assembly) || binary->state == BINARY_READABLE || binary->build_id.size) {
        mapping->binary = binary;
        return;
    }
    mapping->assembly = is_assembly ? binary->name : NULL;
    binary_release(binary);
}
