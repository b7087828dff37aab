#include "capture/capture.h"

#include "base/clock.h"
#include "capture/perf_records.h"
#include "host/cpus.h"
#include "host/platform.h"
#include "process/registers.h"

#define KIB 1024U
#define MIB (1024 * KIB)
// The most that fits a record, whose size has 16 bits.
#define PERF_STACK_BYTES 65528
// What a sample takes in a ring: the perf source reserves its whole copy every time.
#define PERF_SAMPLE_BYTES (64 * KIB)
#define BPF_SAMPLE_BYTES (16 * KIB)
#define RING_SPAN_NS (50 * NS_PER_MS)
#define LARGEST_RING_BYTES (32 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define SMALLEST_SAMPLE_RING_BYTES (64 * KIB)
#define TASK_RING_BYTES (256 * KIB)
#define SMALLEST_TASK_RING_BYTES (8 * KIB)
#define TASK_EVENT_TAG 1

// Measured in a virtual machine, where both are at their dearest.
#define BARE_SAMPLE_NS 13000
#define STACK_BYTES_PER_NS 14

struct capture {
    const struct plan *plan;
    struct capture_sink sink;
    bool cpu_wide;
    struct drain *drain;
    struct event_set *samples;
    struct event_set *tasks;
    struct bpf_sampler *bpf;
    GHashTable *in_exec; // the pids that have begun an exec, and mapped nothing yet

    uint64_t reported_lost;
    uint64_t throttled_ns;
    uint64_t *throttled_since_ns; // by CPU

    uint64_t recent_samples, recent_stack_bytes;
    // The kernel goes on reporting a timer's first period, so the lowered ones are kept here.
    uint64_t slowdown, earlier_slowdown, slowed_at_ns;
};

static void pass_sample(struct capture *capture, struct capture_record *record)
{
    uint64_t slowdown =
        record->time_ns > capture->slowed_at_ns ? capture->slowdown : capture->earlier_slowdown;
    record->sample.period = capture->plan->events[record->sample.event_id - 1].period * slowdown;
    capture->sink.receive(capture->sink.context, record);
}

static void pass_bpf_sample(void *context, struct capture_record *record)
{
    struct capture *capture = context;
    const struct snapshot *user = &record->sample.stacks.user;
    capture->recent_samples++;
    for (size_t i = 0; i < user->segment_count; i++)
        capture->recent_stack_bytes += user->segments[i].size;
    pass_sample(capture, record);
}

static void note_throttling(struct capture *capture, uint32_t cpu,
                            const struct capture_record *record)
{
    uint64_t *since_ns = &capture->throttled_since_ns[cpu];
    // The kernel lifts it at the next tick; any longer, and the task was simply not running.
    const uint64_t longest_tick_ns = 10 * NS_PER_MS;
    if (record->kind == RECORD_UNTHROTTLE && *since_ns)
        capture->throttled_ns += MIN(record->time_ns - *since_ns, longest_tick_ns);
    *since_ns = record->kind == RECORD_THROTTLE ? record->time_ns : 0;
}

static void receive_sample(void *context, uint32_t cpu, const void *data, size_t size)
{
    struct capture *capture = context;
    struct capture_record record;
    if (!perf_record_decode(event_set_layout(capture->samples), ARCHITECTURE_NATIVE, data, size,
                            &record))
        return;
    if (record.kind == RECORD_LOST)
        capture->reported_lost += record.lost;
    if (record.kind == RECORD_THROTTLE || record.kind == RECORD_UNTHROTTLE)
        note_throttling(capture, cpu, &record);
    if (record.kind != RECORD_SAMPLE ||
        event_set_is_repeat(capture->samples, record.perf_id, (uint32_t)record.tid))
        return;
    record.cpu = cpu;
    record.sample.event_id = event_set_tag_of(capture->samples, record.perf_id);
    if (record.sample.event_id)
        pass_sample(capture, &record);
}

// An exec that makes a process not dumpable takes that process's own events off it, before the
// program is mapped. The kernel tells of that as it does of an exit.
static bool is_detachment(struct capture *capture, const struct capture_record *record)
{
    void *pid = GINT_TO_POINTER(record->pid);
    if (record->kind == RECORD_EXEC)
        g_hash_table_add(capture->in_exec, pid);
    else if (record->kind == RECORD_LOST)
        g_hash_table_remove_all(capture->in_exec);
    else if (record->kind == RECORD_MAPPING || record->kind == RECORD_EXIT)
        return g_hash_table_remove(capture->in_exec, pid) && record->kind == RECORD_EXIT;
    return false;
}

static void receive_task_record(void *context, uint32_t cpu, const void *data, size_t size)
{
    struct capture *capture = context;
    struct capture_record record;
    if (!perf_record_decode(event_set_layout(capture->tasks), ARCHITECTURE_NATIVE, data, size,
                            &record))
        return;
    record.cpu = cpu;
    record.detached = is_detachment(capture, &record);
    if (record.detached && capture->cpu_wide)
        return;
    if (record.kind == RECORD_EXIT)
        event_set_forget_thread(capture->samples, (uint32_t)record.tid);
    capture->sink.receive(capture->sink.context, &record);
}

static struct error *follow_tasks(struct capture *capture)
{
    struct event_attr event = {
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .config = PERF_COUNT_SW_DUMMY,
                 .exclude_kernel = 1,
                 .mmap = 1,
                 .mmap2 = 1,
                 .build_id = 1,
                 .comm = 1,
                 .comm_exec = 1,
                 .task = 1},
    };
    event_set_add(capture->tasks, &event, TASK_EVENT_TAG);
    // Urgent, so that a binary is opened before a short-lived process can delete it.
    struct ring_request rings = {
        TASK_RING_BYTES, SMALLEST_TASK_RING_BYTES, true, {receive_task_record, capture}};
    TRY(event_set_map_rings(capture->tasks, capture->drain, rings));
    event_set_enable(capture->tasks, true);
    return capture->cpu_wide ? event_set_open_cpus(capture->tasks, NULL) : NULL;
}

static size_t sample_ring_bytes(const struct plan *plan, size_t sample_bytes)
{
    size_t sampled_events = 0;
    for (unsigned i = 0; i < plan->event_count; i++)
        sampled_events += plan->events[i].sampled;
    size_t wanted = sampled_events * sample_bytes * MAX(RING_SPAN_NS / plan->interval_ns, 16);
    size_t allowed = MIN(LARGEST_RING_BYTES, ALL_RINGS_BYTES / platform_get()->logical_cpus);
    return (size_t)1 << g_bit_storage(MIN(wanted, allowed) - 1);
}

static void ask_for_stacks(struct perf_event_attr *attr, uint64_t shared_sample_type)
{
    attr->sample_type = shared_sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = registers_perf_mask(ARCHITECTURE_NATIVE);
    attr->sample_stack_user = PERF_STACK_BYTES;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

static void add_sampled_events(struct capture *capture, enum capture_source source)
{
    const struct plan *plan = capture->plan;
    uint64_t shared_sample_type = 0;
    for (unsigned i = 0; i < plan->event_count; i++)
        if (plan->events[i].sampled)
            shared_sample_type |= plan->events[i].attrs[0].attr.sample_type;

    for (const struct plan_event *event = plan->events; event < plan->events + plan->event_count;
         event++) {
        for (unsigned i = 0; event->sampled && i < event->attr_count; i++) {
            struct event_attr opened = event->attrs[i];
            if (source == SOURCE_PERF)
                ask_for_stacks(&opened.attr, shared_sample_type);
            else // The kernel lets a program read a precise event's stack only if this is set.
                opened.attr.sample_type = opened.attr.precise_ip ? PERF_SAMPLE_CALLCHAIN : 0;
            opened.attr.exclude_idle = opened.attr.type == PERF_TYPE_SOFTWARE;
            event_set_add(capture->samples, &opened, event->id);
        }
    }
}

static struct error *start(struct capture *capture, enum capture_source source, bool everything)
{
    // First, as it is the quickest way to learn that CPU-wide events are refused.
    TRY(follow_tasks(capture));
    add_sampled_events(capture, source);
    struct ring_request rings = {.receiver = {receive_sample, capture}};
    if (source == SOURCE_BPF) {
        TRY(bpf_sampler_create(capture->drain, (struct bpf_sample_sink){pass_bpf_sample, capture},
                               sample_ring_bytes(capture->plan, BPF_SAMPLE_BYTES), everything,
                               &capture->bpf));
        event_set_on_open(capture->samples, bpf_sampler_attach, capture->bpf);
        // These rings get only the records of throttling.
        rings.bytes = rings.least_bytes = SMALLEST_TASK_RING_BYTES;
    } else {
        rings.bytes = sample_ring_bytes(capture->plan, PERF_SAMPLE_BYTES);
        rings.least_bytes = SMALLEST_SAMPLE_RING_BYTES;
    }
    TRY(event_set_map_rings(capture->samples, capture->drain, rings));
    return drain_start(capture->drain);
}

struct error *capture_create(enum capture_source source, const struct plan *plan, bool everything,
                             struct capture_sink sink, struct capture **out)
{
    if (source == SOURCE_BPF && plan->needs_perf_source)
        return error_new(CODE_EVENT_UNSUPPORTED, "use --capture perf",
                         "the bpf source cannot sample %s", plan->needs_perf_source);
    struct capture *capture = g_new(struct capture, 1);
    *capture = (struct capture){
        .plan = plan,
        .sink = sink,
        .cpu_wide = source == SOURCE_BPF || everything,
        .drain = drain_create(plan->interval_ns),
        .samples = event_set_create(),
        .tasks = event_set_create(),
        .in_exec = g_hash_table_new(NULL, NULL),
        .throttled_since_ns = g_new0(uint64_t, cpus_possible_count()),
        .slowdown = 1,
        .earlier_slowdown = 1,
    };
    struct error *error = start(capture, source, everything);
    if (error)
        capture_destroy(capture);
    else
        *out = capture;
    return error;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    drain_destroy(capture->drain);
    event_set_destroy(capture->samples);
    event_set_destroy(capture->tasks);
    bpf_sampler_destroy(capture->bpf);
    g_hash_table_unref(capture->in_exec);
    g_free(capture->throttled_since_ns);
    g_free(capture);
}

const char *capture_source_name(const struct capture *capture)
{
    return capture->bpf ? "bpf" : "perf";
}

struct drain *capture_drain(const struct capture *capture)
{
    return capture->drain;
}

struct bpf_sampler *capture_bpf(const struct capture *capture)
{
    return capture->bpf;
}

struct error *capture_add_process(struct capture *capture, uint32_t pid)
{
    if (capture->bpf)
        bpf_sampler_set_target(capture->bpf, pid, true);
    if (capture->cpu_wide)
        return NULL;
    TRY(event_set_open_process(capture->tasks, pid));
    return event_set_open_process(capture->samples, pid);
}

void capture_remove_process(struct capture *capture, uint32_t pid)
{
    if (capture->bpf)
        bpf_sampler_set_target(capture->bpf, pid, false);
}

bool capture_lacks_cpus(const struct capture *capture)
{
    return capture->cpu_wide && !event_set_covers_all_cpus(capture->samples);
}

struct error *capture_cover_cpus(struct capture *capture, const GArray *cpus)
{
    return event_set_open_cpus(capture->samples, cpus);
}

void capture_set_paused(struct capture *capture, bool paused)
{
    event_set_enable(capture->samples, !paused);
}

uint64_t capture_ease_rate(struct capture *capture)
{
    const uint64_t enough_samples = 100;
    if (capture->recent_samples < enough_samples)
        return 0;
    uint64_t copy_ns = capture->recent_stack_bytes / capture->recent_samples / STACK_BYTES_PER_NS;
    capture->recent_samples = capture->recent_stack_bytes = 0;
    const struct plan *plan = capture->plan;
    // The plan has allowed for the bare sample, so small stacks are never the reason.
    uint64_t slowdown = 4 * (BARE_SAMPLE_NS + copy_ns) / plan->interval_ns + 1;
    if (copy_ns < BARE_SAMPLE_NS || slowdown <= capture->slowdown)
        return 0;
    capture->earlier_slowdown = capture->slowdown;
    capture->slowdown = slowdown;
    capture->slowed_at_ns = clock_now_ns();
    for (unsigned i = 0; i < plan->event_count; i++)
        event_set_change_period(capture->samples, plan->events[i].id,
                                plan->events[i].period * slowdown);
    return plan->interval_ns * slowdown;
}

uint64_t capture_lost_samples(const struct capture *capture, bool exact)
{
    if (capture->bpf)
        return bpf_sampler_lost(capture->bpf);
    uint64_t counted = 0;
    for (unsigned i = 0; exact && i < capture->plan->event_count; i++)
        counted += capture_event_totals(capture, capture->plan->events[i].id).lost;
    return MAX(counted, capture->reported_lost);
}

uint64_t capture_throttled_ns(const struct capture *capture)
{
    return capture->throttled_ns;
}

struct event_totals capture_event_totals(const struct capture *capture, uint32_t event_id)
{
    return event_set_read(capture->samples, event_id);
}
