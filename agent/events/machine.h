// What decides which events there are: the CPU, and the PMUs that the kernel describes in sysfs. A
// PMU is a folder there, with its `type` number, the bit fields of its `format`, and named
// `events`.
#pragma once

#include <linux/perf_event.h>

#include "diagnose/error.h"
#include "events/family.h"
#include "events/plan.h"
#include "host/platform.h"

struct core_pmu {
    char *name; // "cpu", "cpu_core", "armv8_pmuv3_0"
    uint32_t type;
    GArray *cpus; // NULL unless the CPU is hybrid
};

struct machine {
    const struct platform *platform;
    const struct family *family;
    char *root; // put before /sys and /proc; "" but in tests
    // The biggest kind of core first. None where there are no hardware counters.
    struct core_pmu cores[EVENT_MAX_ATTRS];
    unsigned core_count;
};

void machine_init(struct machine *machine, const struct platform *platform, const char *root);
void machine_clear(struct machine *machine);

typedef struct machine machine_guard;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(machine_guard, machine_clear)
#define AUTO_MACHINE g_auto(machine_guard)

// A number from /proc/sys/kernel.
int64_t machine_setting(const struct machine *machine, const char *name, int64_t fallback);

GStrv machine_pmus(const struct machine *machine);
const struct core_pmu *machine_core(const struct machine *machine, const char *pmu);

// The text of a file in a PMU's folder, or NULL.
char *machine_pmu_file(const struct machine *machine, const char *pmu, const char *file);

GStrv machine_pmu_events(const struct machine *machine, const char *pmu);

// Sets the type and configuration from terms such as "event=0xd1,umask=2,edge" or "mem-loads".
struct error *machine_encode(const struct machine *machine, const char *pmu, const char *terms,
                             struct perf_event_attr *attr);

// Where tracefs keeps its events, or NULL if that cannot be read.
char *machine_tracepoint_folder(const struct machine *machine);
#define TRACEFS_FIX "run Hotline with sudo, after: sudo mount -t tracefs none /sys/kernel/tracing"

// Why there are no hardware counters, and how to get them.
struct error *machine_no_pmu(const struct machine *machine, const char *consequence_format, ...)
    G_GNUC_PRINTF(2, 3);
