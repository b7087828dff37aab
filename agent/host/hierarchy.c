#include "host/hierarchy.h"

#include <string.h>

#include "host/files.h"

// The order in which version 1 hierarchies are tried.
static const char *const preferred[] = {"perf_event", "name=systemd", "pids",    "cpu",
                                        "cpuacct",    "memory",       "cpuset",  "freezer",
                                        "devices",    "blkio",        "net_cls", NULL};

static void hierarchy_free(void *data)
{
    struct hierarchy *hierarchy = data;
    g_free(hierarchy->mount_point);
    g_free(hierarchy->root);
    g_strfreev(hierarchy->controllers);
    g_free(hierarchy);
}

static int rank(const struct hierarchy *hierarchy)
{
    if (!hierarchy->controllers)
        return -1;
    int i = 0;
    while (preferred[i] &&
           !g_strv_contains((const char *const *)hierarchy->controllers, preferred[i]))
        i++;
    return i;
}

const char *hierarchy_controller(const struct hierarchy *hierarchy)
{
    if (!hierarchy->controllers)
        return NULL;
    return preferred[rank(hierarchy)]
               ?: hierarchy->controllers[g_strv_length(hierarchy->controllers) - 1];
}

static int by_rank(const void *a, const void *b)
{
    return rank(*(struct hierarchy *const *)a) - rank(*(struct hierarchy *const *)b);
}

// "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE SUPER_OPTIONS"
static struct hierarchy *parse_mount(const char *line)
{
    const char *type = strstr(line, " - cgroup");
    if (!type)
        return NULL;
    g_auto(GStrv) before = g_strsplit(line, " ", 6);
    g_auto(GStrv) after = g_strsplit(type + strlen(" - "), " ", 3);
    if (g_strv_length(before) < 6 || g_strv_length(after) < 3 || !*after[2])
        return NULL;
    struct hierarchy *hierarchy = g_new0(struct hierarchy, 1);
    hierarchy->root = g_strcompress(g_str_equal(before[3], "/") ? "" : before[3]);
    hierarchy->mount_point = g_strcompress(before[4]);
    if (!g_str_equal(after[0], "cgroup2"))
        hierarchy->controllers = g_strsplit(after[2], ",", -1);
    return hierarchy;
}

GPtrArray *hierarchies_parse(const char *mountinfo)
{
    GPtrArray *hierarchies = g_ptr_array_new_with_free_func(hierarchy_free);
    g_auto(GStrv) lines = g_strsplit(mountinfo ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        struct hierarchy *hierarchy = parse_mount(*line);
        if (hierarchy)
            g_ptr_array_add(hierarchies, hierarchy);
    }
    g_ptr_array_sort(hierarchies, by_rank);
    return hierarchies;
}

GPtrArray *hierarchies_mounted(void)
{
    g_autofree char *mountinfo = host_read("/proc/self/mountinfo");
    return hierarchies_parse(mountinfo);
}

bool path_within(const char *path, const char *top)
{
    size_t length = g_str_equal(top, "/") ? 0 : strlen(top);
    return strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/');
}

char *hierarchy_folder(const struct hierarchy *hierarchy, const char *path)
{
    if (!path || *path != '/' || !path_within(path, hierarchy->root))
        return NULL;
    g_autofree char *joined =
        g_strconcat(hierarchy->mount_point, path + strlen(hierarchy->root), NULL);
    g_autofree char *folder = g_canonicalize_filename(joined, "/");
    return path_within(folder, hierarchy->mount_point) ? g_steal_pointer(&folder) : NULL;
}

char *hierarchy_path_in(const char *membership, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(membership ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (controller ? g_strv_contains((const char *const *)controllers, controller)
                       : !*controllers)
            return g_strdup(fields[2]);
    }
    return NULL;
}
