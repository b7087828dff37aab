#include "capture/bpf_sampler.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/log.h"
#include "capture/bpf_rings.h"
#include "host/refusal.h"
#include "sampler.skel.h"

#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU
#define TARGET_PIDS_BYTES (PID_LIMIT / 8)

struct bpf_sampler {
    struct sampler_bpf *program;
    struct bpf_rings *rings;
    struct bpf_sample_sink sink;
    uint64_t *target_pids;
    GArray *link_fds;
};

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_DEBUG && log_enabled(LOG_LEVEL_DEBUG)) {
        g_autofree char *text = g_strdup_vprintf(format, arguments);
        g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
        for (char **line = lines; *line; line++)
            log_debug("%s", *line);
    }
    return 0;
}

uint32_t bpf_pid_namespace_inode(void)
{
    struct stat status = {0};
    stat("/proc/self/ns/pid", &status);
    return status.st_ino == FIRST_PID_NAMESPACE_INODE ? 0 : (uint32_t)status.st_ino;
}

static void receive(void *context, uint32_t cpu, const void *data, G_GNUC_UNUSED size_t size)
{
    struct bpf_sampler *sampler = context;
    const struct sample_record *sample = data;
    struct capture_record record;
    capture_record_clear(&record);
    record.kind = RECORD_SAMPLE;
    record.time_ns = sample->head.time_ns;
    record.pid = (pid_t)sample->head.pid;
    record.tid = (pid_t)sample->head.tid;
    record.cpu = cpu;
    record.sample.event_id = (uint32_t)sample->event_id;
    record.sample.ip = sample->ip;
    record.sample.in_kernel = (int64_t)sample->ip < 0;
    bpf_record_stacks(&sample->head, sizeof(*sample), &record.sample.stacks);
    sampler->sink.receive(sampler->sink.context, &record);
}

static struct error *load(struct bpf_sampler *sampler, size_t ring_bytes, bool everything)
{
    libbpf_set_print(log_libbpf);
    struct sampler_bpf *program = sampler->program = sampler_bpf__open();
    if (!program)
        return refusal_explain(REQUEST_BPF, errno, 0);
    program->rodata->ring_bytes = bpf_rings_set_size(program->maps.rings, ring_bytes);
    program->rodata->pid_namespace_inode = bpf_pid_namespace_inode();
    program->rodata->target_is_everything = everything;
    if (sampler_bpf__load(program) < 0)
        return refusal_explain(REQUEST_BPF, errno, 0);
    if (!everything &&
        !(program->links.follow_fork = bpf_program__attach(program->progs.follow_fork)))
        return refusal_explain(REQUEST_BPF, errno, 0);
    void *bits = mmap(NULL, TARGET_PIDS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                      bpf_map__fd(program->maps.target_pids), 0);
    if (bits == MAP_FAILED)
        return refusal_explain(REQUEST_BPF, errno, 0);
    sampler->target_pids = bits;
    return NULL;
}

struct error *bpf_sampler_create(struct drain *drain, struct bpf_sample_sink sink,
                                 size_t ring_bytes, bool everything, struct bpf_sampler **out)
{
    struct bpf_sampler *sampler = g_new0(struct bpf_sampler, 1);
    sampler->sink = sink;
    sampler->link_fds = g_array_new(FALSE, FALSE, sizeof(int));
    struct error *error = load(sampler, ring_bytes, everything);
    if (!error)
        error = bpf_rings_open(sampler->program->maps.rings, sampler->program->maps.doorbell, drain,
                               (struct drain_receiver){receive, sampler}, &sampler->rings);
    if (error)
        bpf_sampler_destroy(sampler);
    else
        *out = sampler;
    return error;
}

void bpf_sampler_destroy(struct bpf_sampler *sampler)
{
    if (!sampler)
        return;
    for (unsigned i = 0; i < sampler->link_fds->len; i++)
        close(g_array_index(sampler->link_fds, int, i));
    g_array_unref(sampler->link_fds);
    if (sampler->target_pids)
        munmap(sampler->target_pids, TARGET_PIDS_BYTES);
    sampler_bpf__destroy(sampler->program);
    g_free(sampler);
}

struct error *bpf_sampler_attach(void *context, int event_fd, uint32_t event_id)
{
    struct bpf_sampler *sampler = context;
    // Not libbpf's attach call, which would also switch the event on.
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event_id);
    int link_fd = bpf_link_create(bpf_program__fd(sampler->program->progs.take_sample), event_fd,
                                  BPF_PERF_EVENT, &options);
    if (link_fd < 0)
        return refusal_explain(REQUEST_BPF, errno, 0);
    g_array_append_val(sampler->link_fds, link_fd);
    return NULL;
}

void bpf_sampler_set_target(struct bpf_sampler *sampler, uint32_t pid, bool in_target)
{
    if (pid >= PID_LIMIT)
        return;
    uint64_t bit = UINT64_C(1) << (pid % 64);
    if (in_target)
        __atomic_fetch_or(&sampler->target_pids[pid / 64], bit, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(&sampler->target_pids[pid / 64], ~bit, __ATOMIC_SEQ_CST);
}

void bpf_sampler_hint(struct bpf_sampler *sampler, uint32_t pid, uint64_t sp, uint64_t top)
{
    struct stack_hint_key key = {pid, sp / STACK_PAGE_SIZE};
    bpf_map_update_elem(bpf_map__fd(sampler->program->maps.stack_hints), &key, &top, BPF_ANY);
}

void bpf_sampler_set_go(struct bpf_sampler *sampler, uint32_t pid, bool is_go)
{
    struct stack_hint_key key = {pid, GO_HINT_PAGE};
    if (is_go)
        bpf_sampler_hint(sampler, pid, (uint64_t)GO_HINT_PAGE * STACK_PAGE_SIZE, 0);
    else
        bpf_map_delete_elem(bpf_map__fd(sampler->program->maps.stack_hints), &key);
}

uint64_t bpf_sampler_lost(const struct bpf_sampler *sampler)
{
    return bpf_rings_lost(sampler->rings);
}

int bpf_sampler_map_fd(const struct bpf_sampler *sampler, const char *name)
{
    return bpf_object__find_map_fd_by_name(sampler->program->obj, name);
}

void bpf_sampler_share_maps(const struct bpf_sampler *sampler, struct bpf_object *other)
{
    struct bpf_map *map = NULL;
    bpf_object__for_each_map (map, other) {
        const char *name = bpf_map__name(map);
        bool private = bpf_map__is_internal(map) || g_str_equal(name, "rings") ||
                       g_str_equal(name, "doorbell");
        int fd = private ? -1 : bpf_sampler_map_fd(sampler, name);
        if (fd >= 0)
            bpf_map__reuse_fd(map, fd);
    }
}
