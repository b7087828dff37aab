#include "host/platform.h"

#include <string.h>
#include <sys/utsname.h>

#include "host/cpus.h"
#include "host/files.h"

#define ARM_LIMITED 0x41

// Intel's models of family 6, by the core whose events they have. The list ends with 0.
static const struct {
    const char *family;
    uint8_t models[12];
} intel_families[] = {
    {"intel-sandybridge", {0x2a, 0x2d, 0x3a, 0x3e}},
    {"intel-haswell", {0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56}},
    {"intel-skylake", {0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6}},
    {"intel-icelake", {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    {"intel-sapphirerapids", {0x8f, 0xcf, 0xad, 0xae}},
    {"intel-alderlake", {0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac}},
};

static const struct arm_part {
    unsigned number;
    const char *name;
    const char *family;
} arm_parts[] = {
    {0xd03, "Cortex-A53", "generic"},          {0xd07, "Cortex-A57", "generic"},
    {0xd08, "Cortex-A72", "generic"},          {0xd0b, "Cortex-A76", "generic"},
    {0xd0c, "Neoverse N1", "arm-neoverse-n1"}, {0xd40, "Neoverse V1", "arm-neoverse-v1"},
    {0xd49, "Neoverse N2", "arm-neoverse-n2"}, {0xd4f, "Neoverse V2", "arm-neoverse-v2"},
};

static const struct arm_part *find_arm_part(const char *cpuinfo)
{
    if (host_field_number(cpuinfo, "CPU implementer") != ARM_LIMITED)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(arm_parts); i++)
        if (arm_parts[i].number == host_field_number(cpuinfo, "CPU part"))
            return &arm_parts[i];
    return NULL;
}

static const char *intel_family(uint64_t family, uint64_t model)
{
    for (size_t i = 0; family == 6 && i < G_N_ELEMENTS(intel_families); i++)
        for (const uint8_t *known = intel_families[i].models; *known; known++)
            if (*known == model)
                return intel_families[i].family;
    return "generic";
}

static const char *amd_family(uint64_t family, uint64_t model)
{
    if (family == 0x17)
        return "amd-zen";
    if (family == 0x19) {
        bool zen3 = model < 0x10 || (model >= 0x20 && model < 0x60);
        return zen3 ? "amd-zen" : "amd-zen4";
    }
    bool zen5 = model < 0x30 || (model >= 0x40 && model < 0x50) || (model >= 0x60 && model < 0x80);
    return family == 0x1a && zen5 ? "amd-zen5" : "generic";
}

const char *platform_cpu_family(const char *cpuinfo)
{
    g_autofree char *vendor = host_field_text(cpuinfo, "vendor_id");
    uint64_t family = host_field_number(cpuinfo, "cpu family");
    uint64_t model = host_field_number(cpuinfo, "model");
    if (g_strcmp0(vendor, "GenuineIntel") == 0)
        return intel_family(family, model);
    if (g_strcmp0(vendor, "AuthenticAMD") == 0)
        return amd_family(family, model);
    const struct arm_part *part = find_arm_part(cpuinfo);
    if (!part)
        return "generic";
    // Before r0p3, the N2 miscounts stalled slots, and its formulas make up for that.
    if (g_str_equal(part->family, "arm-neoverse-n2") &&
        !host_field_number(cpuinfo, "CPU variant") &&
        host_field_number(cpuinfo, "CPU revision") < 3)
        return "arm-neoverse-n2-early";
    return part->family;
}

static char *cpu_name(const char *cpuinfo)
{
    const struct arm_part *part = find_arm_part(cpuinfo);
    if (part)
        return g_strconcat("Arm ", part->name, NULL);
    return host_field_text(cpuinfo, "model name")
               ?: g_strdup_printf("implementer %#x, part %#x",
                                  (unsigned)host_field_number(cpuinfo, "CPU implementer"),
                                  (unsigned)host_field_number(cpuinfo, "CPU part"));
}

static uint64_t nominal_frequency_hz(const char *cpuinfo)
{
    const char *folder = "/sys/devices/system/cpu/cpu0";
    int64_t khz = host_read_number(0, "%s/cpufreq/base_frequency", folder)
                      ?: host_read_number(0, "%s/acpi_cppc/nominal_freq", folder) * 1000
                      ?: host_read_number(0, "%s/cpufreq/cpuinfo_max_freq", folder);
    const char *mhz = host_field(cpuinfo, "cpu MHz");
    return khz || !mhz ? (uint64_t)khz * 1000 : (uint64_t)(g_ascii_strtod(mhz, NULL) * 1e6);
}

// Arm has no flag for it, so the firmware's description of the machine has to tell.
static bool is_virtual(const char *cpuinfo)
{
    g_autofree char *flags = host_field_text(cpuinfo, "flags");
    if (flags)
        return strstr(flags, " hypervisor");
    g_autofree char *maker = host_read("/sys/class/dmi/id/sys_vendor")
                                 ?: host_read("/sys/firmware/devicetree/base/compatible");
    g_autofree char *product = host_read("/sys/class/dmi/id/product_name");
    return maker && !(product && strstr(product, "metal")) &&
           g_regex_match_simple("QEMU|KVM|EC2|Google|Microsoft|VMware|Apple|virt", maker, 0, 0);
}

static const char *keep_valid(char *text)
{
    g_autofree char *owned = text;
    g_autofree char *valid = g_utf8_make_valid(owned ?: "Linux", -1);
    return g_intern_string(valid);
}

const struct platform *platform_get(void)
{
    static struct platform platform;
    static gsize known;
    if (g_once_init_enter(&known)) {
        // The kernel asks each CPU for its speed as the file is read, so stop after the first.
        g_autofree char *cpuinfo = host_read_start("/proc/cpuinfo", 3000, NULL);
        g_autoptr(GArray) online = cpus_online();
        struct utsname names = {0};
        uname(&names);
        platform = (struct platform){
            .host = keep_valid(g_strdup(names.nodename)),
            .os = keep_valid(g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME)),
            .kernel = keep_valid(g_strdup(names.release)),
            .architecture = keep_valid(g_strdup(names.machine)),
            .cpu = keep_valid(cpu_name(cpuinfo)),
            .cpu_family = platform_cpu_family(cpuinfo),
            .frequency_hz = nominal_frequency_hz(cpuinfo),
            .logical_cpus = online->len,
            .virtual_machine = is_virtual(cpuinfo),
        };
        g_once_init_leave(&known, 1);
    }
    return &platform;
}
