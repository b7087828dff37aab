// The texts of /proc and /sys, into which a process can put names of its own.
#include "host/cpus.h"
#include "host/hierarchy.h"
#include "host/platform.h"
#include "host/proc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    proc_parse_stat(text, &(struct proc_stat){0});
    platform_cpu_family(text);
    g_autoptr(GArray) cpus = cpus_parse(text);
    if (cpus)
        g_free(cpus_format(cpus));
    g_autoptr(GPtrArray) hierarchies = hierarchies_parse(text);
    for (unsigned i = 0; i < hierarchies->len; i++) {
        const struct hierarchy *hierarchy = hierarchies->pdata[i];
        g_autofree char *path = hierarchy_path_in(text, hierarchy_controller(hierarchy));
        g_autofree char *folder = hierarchy_folder(hierarchy, path);
        g_assert(!folder || path_within(folder, hierarchy->mount_point));
    }
    return 0;
}
