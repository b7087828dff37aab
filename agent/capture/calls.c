#include "capture/calls.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "calls.skel.h"
#include "host/refusal.h"

#define TIMED_HITS 500

// The kernel carries out some first instructions itself, and must single-step the others.
enum entry_kind { ENTRY_EMULATED, ENTRY_STEPPED, ENTRY_KINDS };

struct call_probes {
    struct calls_bpf *program;
    GSList *links[CALL_COUNTERS];
    struct bpf_link *links_everywhere[CALL_COUNTERS];
    GThreadPool *closer;
    int closing; // links; atomic
    uint64_t hit_ns[ENTRY_KINDS];
};

static void close_link(void *link, void *context)
{
    bpf_link__destroy(link);
    g_atomic_int_add(&((struct call_probes *)context)->closing, -1);
}

static void close_later(void *link, void *context)
{
    struct call_probes *probes = context;
    g_atomic_int_inc(&probes->closing);
    g_thread_pool_push(probes->closer, link, NULL);
}

struct error *call_probes_create(const struct bpf_sampler *sampler, bool everything,
                                 pid_t launched_pid, struct call_probes **out)
{
    struct calls_bpf *program = calls_bpf__open();
    if (!program)
        return refusal_explain(REQUEST_BPF, errno, 0);
    program->rodata->pid_namespace_inode = bpf_pid_namespace_inode();
    program->rodata->target_is_everything = everything;
    program->bss->unborn_pid = (uint32_t)launched_pid;
    bpf_sampler_share_maps(sampler, program->obj);
    if (calls_bpf__load(program) < 0 || calls_bpf__attach(program) < 0) {
        struct error *error = refusal_explain(REQUEST_BPF, errno, 0);
        calls_bpf__destroy(program);
        return error;
    }
    *out = g_new0(struct call_probes, 1);
    (*out)->program = program;
    // Most of a close is a wait for a grace period, which several can share.
    const int closers = 16;
    (*out)->closer = g_thread_pool_new(close_link, *out, closers, FALSE, NULL);
    return NULL;
}

void call_probes_destroy(struct call_probes *probes)
{
    if (!probes)
        return;
    for (unsigned counter = 0; counter < CALL_COUNTERS; counter++)
        call_probes_detach(probes, counter);
    g_thread_pool_free(probes->closer, FALSE, TRUE);
    calls_bpf__destroy(probes->program);
    g_free(probes);
}

// The event is never inherited: the kernel would look for its path in the memory of the process
// that forks, and fail the fork.
static struct bpf_link *attach(struct call_probes *probes, unsigned counter, int fd,
                               uint64_t file_offset, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    LIBBPF_OPTS(bpf_uprobe_opts, options,
                .bpf_cookie = counter | (pid == EVERY_PROCESS ? COOKIE_EVERYWHERE : 0));
    return bpf_program__attach_uprobe_opts(probes->program->progs.count_call, pid, path,
                                           file_offset, &options);
}

struct error *call_probes_attach(struct call_probes *probes, unsigned counter,
                                 const struct binary *binary, uint64_t elf_addr, pid_t pid)
{
    uint64_t file_offset = 0;
    if (!binary_file_offset(binary, elf_addr, &file_offset))
        return error_new(CODE_CALL_COUNTING, "name another function", "its code is not in %s",
                         binary->path);
    struct bpf_link *link = attach(probes, counter, binary_fd(binary), file_offset, pid);
    if (!link && errno != ESRCH)
        return error_new(CODE_CALL_COUNTING,
                         "record as root, on a kernel with CONFIG_UPROBE_EVENTS",
                         "the kernel refused a uprobe in %s: %m", binary->path);
    if (link && pid == EVERY_PROCESS) {
        probes->links_everywhere[counter] = link;
        probes->program->bss->counters[counter].is_everywhere = true;
    } else if (link) {
        probes->links[counter] = g_slist_prepend(probes->links[counter], link);
    }
    return NULL;
}

void call_probes_narrow(struct call_probes *probes, unsigned counter)
{
    probes->program->bss->counters[counter].is_everywhere = false;
    if (probes->links_everywhere[counter])
        close_later(g_steal_pointer(&probes->links_everywhere[counter]), probes);
}

void call_probes_detach(struct call_probes *probes, unsigned counter)
{
    call_probes_narrow(probes, counter);
    g_slist_foreach(probes->links[counter], close_later, probes);
    g_clear_pointer(&probes->links[counter], g_slist_free);
}

bool call_probes_are_detaching(struct call_probes *probes)
{
    return g_atomic_int_get(&probes->closing) > 0;
}

uint64_t call_probes_count(const struct call_probes *probes, unsigned counter)
{
    return __atomic_load_n(&probes->program->bss->counters[counter].hits, __ATOMIC_RELAXED);
}

uint64_t call_probes_strangers_hits(const struct call_probes *probes)
{
    uint64_t hits = 0;
    for (unsigned counter = 0; counter < CALL_COUNTERS; counter++)
        hits += __atomic_load_n(&probes->program->bss->counters[counter].strangers_hits,
                                __ATOMIC_RELAXED);
    return hits;
}

#ifdef __x86_64__
static const uint8_t timed_code[ENTRY_KINDS][8] = {
    [ENTRY_EMULATED] = {0x55, 0x5d, 0xc3},      // push %rbp; pop %rbp; ret
    [ENTRY_STEPPED] = {0x48, 0x89, 0xf8, 0xc3}, // mov %rdi, %rax; ret
};

static enum entry_kind kind_of_entry(const uint8_t *code)
{
    enum { REX_B = 0x41, PUSH = 0x50, NOP = 0x90, CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb };
    uint8_t opcode = code[code[0] == REX_B];
    bool emulated = (opcode & ~7) == PUSH || opcode == NOP || opcode == CALL || opcode == JUMP ||
                    opcode == SHORT_JUMP;
    return emulated ? ENTRY_EMULATED : ENTRY_STEPPED;
}
#else
static const uint8_t timed_code[ENTRY_KINDS][8] = {
    [ENTRY_STEPPED] = {0xe0, 0x03, 0x01, 0xaa, 0xc0, 0x03, 0x5f, 0xd6}, // mov x0, x1; ret
};

static enum entry_kind kind_of_entry(G_GNUC_UNUSED const uint8_t *code)
{
    return ENTRY_STEPPED;
}
#endif

static uint64_t time_hits(struct call_probes *probes, enum entry_kind kind)
{
    const size_t size = sizeof(timed_code[kind]);
    AUTO_FD int fd = memfd_create("hotline-probe", MFD_CLOEXEC);
    if (write(fd, timed_code[kind], size) != (ssize_t)size)
        return 0;
    void *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    if (code == MAP_FAILED)
        return 0;
    struct bpf_link *link = attach(probes, CALL_COUNTERS, fd, 0, getpid());
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; link && i < TIMED_HITS; i++)
        ((void (*)(void))code)();
    uint64_t hit_ns = link ? (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / TIMED_HITS : 0;
    if (link)
        close_later(link, probes);
    munmap(code, size);
    return hit_ns;
}

uint64_t call_probes_hit_ns(struct call_probes *probes, const struct binary *binary,
                            uint64_t elf_addr)
{
    uint8_t code[2] = {0};
    binary_read(binary, elf_addr, code, sizeof(code));
    enum entry_kind kind = kind_of_entry(code);
    if (!probes->hit_ns[kind])
        probes->hit_ns[kind] = time_hits(probes, kind);
    return probes->hit_ns[kind];
}
