#include "events/probe.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/cpus.h"
#include "host/refusal.h"

#define PROBE_PERIOD 1000000000
#define SPIN_PERIOD 50000
#define SPIN_STEPS 100000
#define SPIN_ROUNDS 20

static int open_here(const struct probe *probe, const struct perf_event_attr *attr,
                     const GArray *cpus, int cpu, int group_fd)
{
    if (!cpus_contain(cpus, cpu))
        cpu = g_array_index(cpus, int, 0);
    return event_open(attr, probe->whole_cpus ? -1 : 0, cpu, group_fd);
}

struct error *probe_init(struct probe *probe, const struct machine *machine)
{
    const struct probe attempts[] = {{machine, true}, {machine}, {machine, false, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(attempts); i++) {
        *probe = attempts[i];
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .type = PERF_TYPE_SOFTWARE,
                                       .config = PERF_COUNT_SW_CPU_CLOCK,
                                       .disabled = true,
                                       .exclude_kernel = probe->kernel_hidden,
                                       .exclude_hv = probe->kernel_hidden};
        AUTO_FD int fd = open_here(probe, &attr, NULL, sched_getcpu(), -1);
        if (fd >= 0)
            return NULL;
    }
    return refusal_explain(REQUEST_TASK_EVENT, errno, 0);
}

// 0 if it opens and, being hardware, gets a counter. A pinned event that gets none reads as empty.
static int try_attr(const struct probe *probe, const struct event_attr *event, bool hardware,
                    const struct event_attr *leader)
{
    int cpu = sched_getcpu();
    AUTO_FD int leader_fd = leader ? open_here(probe, &leader->attr, leader->cpus, cpu, -1) : -1;
    struct perf_event_attr attr = event->attr;
    attr.pinned = hardware && !leader;
    attr.disabled = !hardware;
    AUTO_FD int fd = open_here(probe, &attr, event->cpus, cpu, leader_fd);
    if (fd < 0)
        return errno;
    uint64_t count = 0;
    return attr.pinned && read(fd, &count, sizeof count) == 0 ? EBUSY : 0;
}

static int step_down(const struct probe *probe, const struct request *request,
                     struct event_attr *event, const struct event_attr *leader)
{
    struct perf_event_attr *attr = &event->attr;
    attr->exclude_user = request->kernel_only;
    attr->exclude_kernel = request->user_only || probe->kernel_hidden;
    attr->exclude_hv = attr->exclude_user || attr->exclude_kernel;
    attr->sample_period = request->event.sampled ? PROBE_PERIOD : 0;
    if (request->samples_loads)
        attr->sample_type = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    bool may_be_precise = request->event.hardware && request->event.sampled;
    for (unsigned precision = may_be_precise ? request->precision : 0;; precision--) {
        attr->precise_ip = precision;
        int failure = try_attr(probe, event, request->event.hardware, leader);
        if (!failure || !precision)
            return failure;
    }
}

static const struct event_attr *on_same_cores(const struct plan_event *event, const GArray *cpus)
{
    for (unsigned i = 0; event && i < event->attr_count; i++)
        if (event->attrs[i].cpus == cpus)
            return &event->attrs[i];
    return NULL;
}

// 0 if it works on some kind of core.
static int keep_working_attrs(const struct probe *probe, struct request *request,
                              const struct plan_event *leader)
{
    struct plan_event *event = &request->event;
    int failures[EVENT_MAX_ATTRS] = {0};
    unsigned kept = 0;
    for (unsigned i = 0; i < event->attr_count; i++) {
        struct event_attr *attr = &event->attrs[i];
        failures[i] = step_down(probe, request, attr, on_same_cores(leader, attr->cpus));
        kept += !failures[i];
    }
    if (!kept)
        return failures[0];
    kept = 0;
    for (unsigned i = 0; i < event->attr_count; i++) {
        if (failures[i])
            g_array_unref(event->attrs[i].cpus);
        else
            event->attrs[kept++] = event->attrs[i];
    }
    event->attr_count = kept;
    return 0;
}

static struct error *explain(const struct probe *probe, const struct request *request, int failure)
{
    const struct machine *machine = probe->machine;
    const char *name = request->event.name;
    if (failure == EBUSY && machine_setting(machine, "nmi_watchdog", 0))
        return error_new(CODE_EVENT_UNSUPPORTED, "run: sudo sysctl kernel.nmi_watchdog=0",
                         "no counter is free for %s: the NMI watchdog holds one", name);
    if (failure == EBUSY)
        return error_new(CODE_EVENT_UNSUPPORTED,
                         "end the other tool; find it with: sudo ls -l /proc/*/fd | grep "
                         "perf_event",
                         "no counter is free for %s: another tool or the hypervisor holds them",
                         name);
    if (failure == EACCES || failure == EPERM || failure == EMFILE || failure == ENFILE)
        return refusal_explain(REQUEST_KERNEL_EVENT, failure, 0);
    if (request->event.hardware && !machine->core_count)
        return machine_no_pmu(machine, "%s cannot be counted", name);
    return error_new(CODE_EVENT_UNSUPPORTED, "see what works here with: hotline events",
                     "this %s (%s) cannot count %s: %s",
                     machine->platform->virtual_machine ? "virtual CPU" : "CPU",
                     machine->platform->cpu, name,
                     failure == ENOENT ? "it has no such event" : g_strerror(failure));
}

struct error *probe_request(const struct probe *probe, struct request *request,
                            const struct plan_event *leader)
{
    if (probe->kernel_hidden && (request->kernel_only || request->occurs_in_kernel)) {
        AUTO_ERROR refusal = refusal_explain(REQUEST_KERNEL_EVENT, EACCES, 0);
        return error_new(refusal->code, refusal->fix, "%s occurs in the kernel, and Hotline %s",
                         request->event.name, refusal->message);
    }
    int failure = keep_working_attrs(probe, request, leader);
    if (request->event.sampled && (failure == EINVAL || failure == EOPNOTSUPP)) {
        request->event.sampled = false;
        request->samples_loads = false;
        failure = keep_working_attrs(probe, request, leader);
    }
    return failure ? explain(probe, request, failure) : NULL;
}

// The kernel refuses to add an event to a group that could then never be scheduled.
static bool fit_on_cores(const struct probe *probe, const struct plan_event *const *events,
                         unsigned count, unsigned copies, const struct core_pmu *core)
{
    g_autoptr(GArray) attrs = g_array_new(FALSE, FALSE, sizeof(struct perf_event_attr));
    for (unsigned i = 0; i < count * copies; i++) {
        const struct event_attr *event = on_same_cores(events[i % count], core->cpus);
        if (event)
            g_array_append_val(attrs, event->attr);
    }
    if (machine_setting(probe->machine, "nmi_watchdog", 0)) {
        struct perf_event_attr cycles = {.size = sizeof cycles, .exclude_kernel = true};
        cycles.config = core->cpus ? (uint64_t)core->type << PERF_PMU_TYPE_SHIFT : 0;
        g_array_append_val(attrs, cycles);
    }
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(fds, (GDestroyNotify)fd_clear);
    int cpu = sched_getcpu();
    for (unsigned i = 0; i < attrs->len; i++) {
        struct perf_event_attr *attr = &g_array_index(attrs, struct perf_event_attr, i);
        int fd = open_here(probe, attr, core->cpus, cpu, i ? g_array_index(fds, int, 0) : -1);
        if (fd < 0)
            return false;
        g_array_append_val(fds, fd);
    }
    return true;
}

bool probe_fit(const struct probe *probe, const struct plan_event *const *events, unsigned count,
               unsigned copies)
{
    for (unsigned i = 0; i < probe->machine->core_count; i++)
        if (!fit_on_cores(probe, events, count, copies, &probe->machine->cores[i]))
            return false;
    return true;
}

// One round on the CPU that the caller is on. Being moved off it only costs the round.
static bool spin_for_sample(const struct probe *probe, const struct event_attr *cycles,
                            uint64_t *hz)
{
    struct perf_event_attr attr = cycles->attr;
    attr.sample_period = SPIN_PERIOD;
    attr.pinned = true;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    AUTO_FD int fd = open_here(probe, &attr, cycles->cpus, sched_getcpu(), -1);
    size_t size = 2 * (size_t)getpagesize();
    struct perf_event_mmap_page *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    // With no locked memory left, nothing speaks against the counter.
    if (ring == MAP_FAILED)
        return fd >= 0;
    for (volatile unsigned step = 0; step < SPIN_STEPS; step++)
        continue;
    struct {
        uint64_t count, running_ns;
    } total = {0};
    if (read(fd, &total, sizeof total) == sizeof total && total.running_ns)
        *hz = total.count * NS_PER_S / total.running_ns;
    bool sampled = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) != 0;
    munmap(ring, size);
    return sampled;
}

bool probe_cycles_sample(const struct probe *probe, const struct event_attr *cycles, uint64_t *hz)
{
    for (unsigned round = 0; round < SPIN_ROUNDS; round++)
        if (spin_for_sample(probe, cycles, hz))
            return true;
    return false;
}
