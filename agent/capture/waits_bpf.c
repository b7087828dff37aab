#include <bpf/bpf.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/blocked.h"
#include "capture/bpf_rings.h"
#include "capture/wait_source.h"
#include "host/cpus.h"
#include "host/refusal.h"
#include "waits.skel.h"

#define RING_BYTES (8U << 20)
#define ALL_RINGS_BYTES (128U << 20)

enum frame_role { FRAME_UNNAMED, FRAME_TELLING, FRAME_PLUMBING, FRAME_INTERRUPT };

struct bpf_waits {
    struct wait_source source;
    struct wait_sink sink;
    struct waits_bpf *program;
    struct bpf_rings *rings;
    GHashTable *frame_roles; // by kernel address
};

static enum frame_role role_by_name(const char *name)
{
    static const struct {
        const char *prefix;
        enum frame_role role;
    } roles[] = {
        {"0x", FRAME_PLUMBING},
        {"bpf_", FRAME_PLUMBING},
        {"trace", FRAME_PLUMBING},
        {"finish_task_switch", FRAME_PLUMBING},
        {"switch_to", FRAME_PLUMBING},
        {"schedule", FRAME_PLUMBING},
        {"io_schedule", FRAME_PLUMBING},
        {"preempt_schedule", FRAME_PLUMBING},
        {"asm_sysvec_", FRAME_INTERRUPT},
        {"asm_common_interrupt", FRAME_INTERRUPT},
        {"asm_fred_entrypoint_kernel", FRAME_INTERRUPT},
        {"el1h_64_irq", FRAME_INTERRUPT},
        {"el0t_64_irq", FRAME_INTERRUPT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (g_str_has_prefix(name + strspn(name, "_"), roles[i].prefix))
            return roles[i].role;
    return FRAME_TELLING;
}

static enum frame_role role_of_frame(struct bpf_waits *waits, uint64_t address)
{
    enum frame_role role =
        GPOINTER_TO_UINT(g_hash_table_lookup(waits->frame_roles, (void *)address));
    if (role != FRAME_UNNAMED)
        return role;
    waits->program->bss->named_address = address;
    LIBBPF_OPTS(bpf_test_run_opts, options);
    bool named =
        bpf_prog_test_run_opts(bpf_program__fd(waits->program->progs.name_address), &options) == 0;
    role = named ? role_by_name(waits->program->bss->address_name) : FRAME_TELLING;
    g_hash_table_insert(waits->frame_roles, (void *)address, GUINT_TO_POINTER(role));
    return role;
}

// Every wait ends in the scheduler and in our own program. Without them the leaf says what for.
static void drop_plumbing(struct bpf_waits *waits, struct captured_stacks *stacks)
{
    while (stacks->kernel_frame_count > 1 &&
           role_of_frame(waits, stacks->kernel_frames[0]) == FRAME_PLUMBING) {
        stacks->kernel_frames++;
        stacks->kernel_frame_count--;
    }
}

// The thread that an interrupt lands on has nothing to do with whom it wakes.
static bool is_interrupted(struct bpf_waits *waits, const struct captured_stacks *stacks)
{
    for (size_t i = 0; i < stacks->kernel_frame_count; i++)
        if (role_of_frame(waits, stacks->kernel_frames[i]) == FRAME_INTERRUPT)
            return true;
    return false;
}

static void receive(void *context, G_GNUC_UNUSED uint32_t cpu, const void *data,
                    G_GNUC_UNUSED size_t size)
{
    struct bpf_waits *waits = context;
    const struct wait_sink *sink = &waits->sink;
    const struct wait_record_head *head = data;
    struct capture_record record;
    capture_record_clear(&record);
    record.time_ns = head->ring.time_ns;
    record.pid = (pid_t)head->ring.pid;
    record.tid = (pid_t)head->ring.tid;
    if (head->kind == WAIT_LAST_CLOCK) {
        sink->last_report(sink->context, &record, &((const struct clock_record *)data)->clock);
        return;
    }
    const struct ended_wait *ended = data;
    struct captured_stacks *stacks = &record.sample.stacks;
    bpf_record_stacks(&head->ring, head->kind == WAIT_ENDED ? sizeof(*ended) : sizeof(*head),
                      stacks);
    drop_plumbing(waits, stacks);
    if (head->kind == WAIT_ENDED)
        sink->wait_ended(sink->context,
                         &(struct captured_wait){record.pid, record.tid, ended->start_ns,
                                                 record.time_ns, ended->weight, ended->preempted,
                                                 &(struct wait_site){&ended->call, stacks}});
    else if (!is_interrupted(waits, stacks))
        sink->woke(sink->context, &record, (pid_t)head->woken_tid);
}

// The iterator gives all the registers, which /proc does not; /proc gives the stack.
static void report_with_site(struct bpf_waits *waits, const struct thread_report *report,
                             struct capture_record *record)
{
    struct captured_stacks *stacks = &record->sample.stacks;
    stacks->has_user = true;
    bpf_saved_registers(report->registers, &stacks->user.registers);
    stacks->kernel_frames = (const uint64_t *)report->kernel_frames;
    stacks->kernel_frame_count = report->kernel_frame_count;
    drop_plumbing(waits, stacks);
    g_autofree struct blocked_thread *blocked = blocked_thread_read(report->pid, report->tid);
    if (blocked && blocked->stacks.user.registers.pc == stacks->user.registers.pc &&
        blocked->stacks.segments[0].start == report->registers[SAVED_SP]) {
        struct registers registers = stacks->user.registers;
        stacks->user = blocked->stacks.user;
        stacks->user.registers = registers;
    } else {
        stacks->user.frame_pointer_chain = &stacks->user.registers.pc;
        stacks->user.frame_pointer_count = 1;
    }
    waits->sink.report(waits->sink.context, record, &report->clock,
                       &(struct wait_site){&report->call, stacks});
}

static void report_threads(struct wait_source *source, uint64_t now_ns, uint64_t old_ns)
{
    struct bpf_waits *waits = (struct bpf_waits *)source;
    waits->program->bss->detail_before_ns = old_ns;
    AUTO_FD int fd = bpf_iter_create(bpf_link__fd(waits->program->links.report_threads));
    // All is read before any is looked into, so that the reports are of one moment.
    g_autoptr(GByteArray) all = g_byte_array_new();
    uint8_t block[32768];
    for (ssize_t size;
         (size = read(fd, block, sizeof(block))) > 0 || (size < 0 && errno == EAGAIN);)
        g_byte_array_append(all, block, MAX(size, 0));
    for (size_t at = 0; at < all->len;) {
        const struct thread_report *report = (const void *)(all->data + at);
        at += report->has_details ? sizeof(*report) : offsetof(struct thread_report, call);
        struct capture_record record;
        capture_record_clear(&record);
        record.time_ns = now_ns;
        record.pid = (pid_t)report->pid;
        record.tid = (pid_t)report->tid;
        if (report->has_details)
            report_with_site(waits, report, &record);
        else
            waits->sink.report(waits->sink.context, &record, &report->clock, NULL);
    }
}

static void find_threads(struct bpf_waits *waits, uint64_t now_ns)
{
    waits->program->bss->found_ns = now_ns;
    if (waits->program->bss->started_ns)
        report_threads(&waits->source, now_ns, 0);
}

static void restart(struct wait_source *source, uint64_t now_ns)
{
    struct bpf_waits *waits = (struct bpf_waits *)source;
    waits->program->bss->started_ns = now_ns;
    find_threads(waits, now_ns);
}

static struct error *add_process(struct wait_source *source, G_GNUC_UNUSED uint32_t pid)
{
    find_threads((struct bpf_waits *)source, clock_now_ns());
    return NULL;
}

static uint64_t lost(const struct wait_source *source)
{
    return bpf_rings_lost(((const struct bpf_waits *)source)->rings);
}

static void destroy(struct wait_source *source)
{
    struct bpf_waits *waits = (struct bpf_waits *)source;
    waits_bpf__destroy(waits->program);
    g_hash_table_unref(waits->frame_roles);
    g_free(waits);
}

static struct bpf_link *attach_kprobe(const struct bpf_program *program)
{
    // The compiler may have made a clone of it.
    struct bpf_link *link = bpf_program__attach_kprobe(program, false, "finish_task_switch.isra.0");
    return link ? link : bpf_program__attach_kprobe(program, false, "finish_task_switch");
}

static struct error *load(struct bpf_waits *waits, const struct bpf_sampler *sampler,
                          bool everything)
{
    struct waits_bpf *program = waits->program = waits_bpf__open();
    if (!program)
        return refusal_explain(REQUEST_BPF, errno, 0);
    program->rodata->ring_bytes = bpf_rings_set_size(
        program->maps.rings, MIN(RING_BYTES, ALL_RINGS_BYTES / cpus_possible_count()));
    program->rodata->pid_namespace_inode = bpf_pid_namespace_inode();
    program->rodata->target_is_everything = everything;
    bpf_sampler_share_maps(sampler, program->obj);
    bool has_tracepoint = libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;
    bpf_program__set_autoload(program->progs.come_back_by_tracepoint, has_tracepoint);
    bpf_program__set_autoload(program->progs.come_back_by_kprobe, !has_tracepoint);
    if (waits_bpf__load(program) < 0 || waits_bpf__attach(program) < 0)
        return refusal_explain(REQUEST_BPF, errno, 0);
    if (!has_tracepoint &&
        !(program->links.come_back_by_kprobe = attach_kprobe(program->progs.come_back_by_kprobe)))
        return error_new(CODE_EVENT_UNSUPPORTED,
                         "use Linux 6.15 or later, or a kernel with CONFIG_KPROBES",
                         "cannot put a kprobe on finish_task_switch: %m");
    return NULL;
}

struct error *waits_bpf_create(struct capture *capture, bool everything, struct wait_sink sink,
                               struct wait_source **out)
{
    struct bpf_waits *waits = g_new(struct bpf_waits, 1);
    *waits = (struct bpf_waits){
        .source = {.add_process = add_process,
                   .restart = restart,
                   .report_threads = report_threads,
                   .lost = lost,
                   .destroy = destroy},
        .sink = sink,
        .frame_roles = g_hash_table_new(NULL, NULL),
    };
    struct error *error = load(waits, capture_bpf(capture), everything);
    if (!error)
        error = bpf_rings_open(waits->program->maps.rings, waits->program->maps.doorbell,
                               capture_drain(capture), (struct drain_receiver){receive, waits},
                               &waits->rings);
    if (error) {
        destroy(&waits->source);
        return error;
    }
    waits->source.threshold = &waits->program->bss->threshold;
    *out = &waits->source;
    return NULL;
}
