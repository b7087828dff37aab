#include "events/machine.h"

#include <string.h>
#include <unistd.h>

#include "events/generic.h"
#include "host/cpus.h"
#include "host/files.h"

#define DEVICES "%s/sys/bus/event_source/devices"

char *machine_pmu_file(const struct machine *machine, const char *pmu, const char *file)
{
    return host_read(DEVICES "/%s/%s", machine->root, pmu, file);
}

GStrv machine_pmus(const struct machine *machine)
{
    return host_list(DEVICES, machine->root);
}

int64_t machine_setting(const struct machine *machine, const char *name, int64_t fallback)
{
    return host_read_number(fallback, "%s/proc/sys/kernel/%s", machine->root, name);
}

static void add_core(struct machine *machine, const char *name)
{
    bool plain = g_str_equal(name, "cpu");
    if (!plain && !g_str_has_prefix(name, "cpu_") && !g_str_has_prefix(name, "armv") &&
        !g_str_has_prefix(name, "apple_"))
        return;
    g_autofree char *list = machine_pmu_file(machine, name, "cpus");
    g_autoptr(GArray) cpus = cpus_parse(list);
    // A kind of core may be all offline.
    if (machine->core_count == EVENT_MAX_ATTRS || (!plain && (!cpus || !cpus->len)))
        return;
    struct core_pmu *core = &machine->cores[machine->core_count++];
    if (g_str_equal(name, "cpu_core")) {
        *core = machine->cores[0];
        core = &machine->cores[0];
    }
    *core = (struct core_pmu){
        g_strdup(name), host_read_number(PERF_TYPE_RAW, DEVICES "/%s/type", machine->root, name),
        g_steal_pointer(&cpus)};
}

void machine_init(struct machine *machine, const struct platform *platform, const char *root)
{
    *machine = (struct machine){platform, family_find(platform->cpu_family), g_strdup(root)};
    g_auto(GStrv) pmus = machine_pmus(machine);
    for (char **name = pmus; *name; name++)
        add_core(machine, *name);
    if (machine->core_count == 1 && machine->cores[0].cpus)
        g_array_unref(g_steal_pointer(&machine->cores[0].cpus));
}

void machine_clear(struct machine *machine)
{
    for (unsigned i = 0; i < machine->core_count; i++) {
        g_free(machine->cores[i].name);
        g_clear_pointer(&machine->cores[i].cpus, g_array_unref);
    }
    g_free(machine->root);
}

const struct core_pmu *machine_core(const struct machine *machine, const char *pmu)
{
    for (unsigned i = 0; i < machine->core_count; i++)
        if (g_str_equal(machine->cores[i].name, pmu))
            return &machine->cores[i];
    return NULL;
}

GStrv machine_pmu_events(const struct machine *machine, const char *pmu)
{
    g_auto(GStrv) files = host_list(DEVICES "/%s/events", machine->root, pmu);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    // NAME.scale, NAME.unit and the like describe an event.
    for (char **file = files; *file; file++)
        if (!strchr(*file, '.'))
            g_strv_builder_add(names, *file);
    return g_strv_builder_end(names);
}

// A format such as "config:0-7,32-35" spreads a value over those bits, the lowest first.
static bool place_bits(const char *format, uint64_t value, struct perf_event_attr *attr)
{
    __u64 *field = g_str_has_prefix(format, "config:")    ? &attr->config
                   : g_str_has_prefix(format, "config1:") ? &attr->config1
                   : g_str_has_prefix(format, "config2:") ? &attr->config2
                                                          : NULL;
    g_autoptr(GArray) bits = field ? cpus_parse(strchr(format, ':') + 1) : NULL;
    for (unsigned i = 0; bits && i < bits->len; i++, value >>= 1) {
        uint64_t bit = UINT64_C(1) << g_array_index(bits, uint32_t, i) % 64;
        *field = value & 1 ? *field | bit : *field & ~bit;
    }
    return bits && !value;
}

static char *find_alias(const struct machine *machine, const char *pmu, const char *name)
{
    g_auto(GStrv) names = machine_pmu_events(machine, pmu);
    for (char **known = names; *known; known++)
        if (event_names_equal(*known, name))
            return host_read(DEVICES "/%s/events/%s", machine->root, pmu, *known);
    return NULL;
}

static struct error *encode_term(const struct machine *machine, const char *pmu, const char *term,
                                 struct perf_event_attr *attr)
{
    g_autofree char *name = g_ascii_strdown(term, (gssize)strcspn(term, "="));
    const char *text = strchr(term, '=') ? strchr(term, '=') + 1 : "1";
    g_autofree char *format = g_str_has_prefix(name, "config")
                                  ? g_strconcat(name, ":0-63", NULL)
                                  : host_read(DEVICES "/%s/format/%s", machine->root, pmu, name);
    if (!format) {
        g_auto(GStrv) known = host_list(DEVICES "/%s/format", machine->root, pmu);
        g_autofree char *list = g_strjoinv(", ", known);
        return error_with_fix(
            error_new(CODE_EVENT_UNKNOWN, NULL, "%s has no event or field '%s'", pmu, name),
            "see its events with: hotline events %s; its fields are: period, config%s%s", pmu,
            *list ? ", " : "", list);
    }
    char *end = NULL;
    uint64_t value = g_ascii_strtoull(text, &end, 0);
    if (!g_ascii_isdigit(*text) || *end || !place_bits(format, value, attr))
        return error_new(CODE_EVENT_UNKNOWN, "give a number that fits, such as 2 or 0xd1",
                         "'%s' does not fit the field %s of %s (%s)", text, name, pmu, format);
    return NULL;
}

struct error *machine_encode(const struct machine *machine, const char *pmu, const char *terms,
                             struct perf_event_attr *attr)
{
    attr->type = host_read_number(PERF_TYPE_RAW, DEVICES "/%s/type", machine->root, pmu);
    g_auto(GStrv) given = g_strsplit(terms, ",", -1);
    for (char **term = given; *term; term++) {
        g_autofree char *alias = find_alias(machine, pmu, g_strstrip(*term));
        g_auto(GStrv) parts = g_strsplit(alias ?: *term, ",", -1);
        for (char **part = parts; *part; part++)
            TRY(encode_term(machine, pmu, *part, attr));
    }
    return NULL;
}

char *machine_tracepoint_folder(const struct machine *machine)
{
    static const char *const mounts[] = {"tracing", "debug/tracing"};
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++) {
        g_autofree char *path =
            g_strdup_printf("%s/sys/kernel/%s/events", machine->root, mounts[i]);
        if (access(path, R_OK | X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

struct error *machine_no_pmu(const struct machine *machine, const char *consequence_format, ...)
{
    va_list arguments;
    va_start(arguments, consequence_format);
    g_autofree char *consequence = g_strdup_vprintf(consequence_format, arguments);
    va_end(arguments);
    if (machine->platform->virtual_machine)
        return error_new(CODE_NO_PMU,
                         "for hardware events, turn on the virtual PMU (QEMU: -cpu host,pmu=on; "
                         "VMware: virtual CPU performance counters), or use a bare-metal instance",
                         "this virtual machine has no hardware counters, so %s", consequence);
    return error_new(CODE_NO_PMU,
                     "see why with: sudo dmesg | grep -iE 'pmu|performance events'; a newer kernel "
                     "may know this CPU",
                     "the kernel offers no hardware counters for this CPU (%s), so %s",
                     machine->platform->cpu, consequence);
}
