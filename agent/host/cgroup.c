#include "host/cgroup.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/files.h"
#include "host/hierarchy.h"

void cgroup_free(struct cgroup *cgroup)
{
    if (!cgroup)
        return;
    g_free(cgroup->path);
    g_free(cgroup->folder);
    g_free(cgroup->controller);
    g_free(cgroup);
}

// NULL unless `folder` is a cgroup of that hierarchy.
static struct cgroup *cgroup_at(const struct hierarchy *hierarchy, const char *folder)
{
    if (!folder || !path_within(folder, hierarchy->mount_point) ||
        !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return NULL;
    struct cgroup *cgroup = g_new0(struct cgroup, 1);
    cgroup->folder = g_strdup(folder);
    cgroup->path =
        g_build_path("/", "/", hierarchy->root, folder + strlen(hierarchy->mount_point), NULL);
    cgroup->controller = g_strdup(hierarchy_controller(hierarchy));
    return cgroup;
}

// Calls `visit` on a folder and, unless it returns false, on all below it. Anyone with a cgroup of
// their own can nest folders without end, so this keeps a queue and does not recurse.
static void walk(const char *top, bool (*visit)(const char *folder, void *context), void *context)
{
    GQueue pending = G_QUEUE_INIT;
    for (char *path = g_strdup(top); path; g_free(path), path = g_queue_pop_head(&pending)) {
        g_autoptr(DIR) folder = visit(path, context) ? opendir(path) : NULL;
        for (struct dirent *entry; folder && (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
                strcmp(entry->d_name, "..") != 0)
                g_queue_push_tail(&pending, g_build_filename(path, entry->d_name, NULL));
    }
}

static bool add_pids(const char *folder, void *pids)
{
    g_autofree char *text = host_read("%s/cgroup.procs", folder);
    for (char *at = text, *end = NULL; at; at = end == at ? NULL : end) {
        // A process of another pid namespace is listed as 0.
        uint32_t pid = g_ascii_strtoull(at, &end, 10);
        if (pid)
            g_array_append_val(pids, pid);
    }
    return true;
}

GArray *cgroup_pids(const struct cgroup *cgroup)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    walk(cgroup->folder, add_pids, pids);
    return pids;
}

static bool is_populated(const struct cgroup *cgroup)
{
    g_autoptr(GArray) pids = cgroup_pids(cgroup);
    return pids->len > 0;
}

bool cgroup_holds(const struct cgroup *cgroup, uint32_t pid)
{
    g_autofree char *membership = host_read("/proc/%u/cgroup", pid);
    g_autofree char *path = hierarchy_path_in(membership, cgroup->controller);
    return path && path_within(path, cgroup->path);
}

struct search {
    bool (*matches)(const char *name, const void *wanted);
    const void *wanted;
    const struct hierarchy *hierarchy;
    GPtrArray *found;
    bool populated;
};

static bool add_match(const char *folder, void *context)
{
    struct search *search = context;
    if (g_str_equal(folder, search->hierarchy->mount_point) ||
        !search->matches(strrchr(folder, '/') + 1, search->wanted))
        return true;
    struct cgroup *cgroup = cgroup_at(search->hierarchy, folder);
    if (cgroup) {
        search->populated |= is_populated(cgroup);
        g_ptr_array_add(search->found, cgroup);
    }
    return false;
}

GPtrArray *cgroups_matching(bool (*matches)(const char *name, const void *wanted),
                            const void *wanted)
{
    g_autoptr(GPtrArray) hierarchies = hierarchies_mounted();
    GPtrArray *best = g_ptr_array_new();
    struct search search = {matches, wanted};
    for (unsigned i = 0; i < hierarchies->len && !search.populated; i++) {
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)cgroup_free);
        search.hierarchy = hierarchies->pdata[i];
        search.found = found;
        walk(search.hierarchy->mount_point, add_match, &search);
        if (search.populated || !best->len) {
            g_ptr_array_unref(best);
            best = g_steal_pointer(&found);
        }
    }
    return best;
}

static struct cgroup *find_by_folder(const GPtrArray *hierarchies, const char *text)
{
    // Version 1 has links such as cpu for cpu,cpuacct.
    g_autofree char *folder = *text == '/' ? realpath(text, NULL) : NULL;
    struct cgroup *cgroup = NULL;
    for (unsigned i = 0; !cgroup && i < hierarchies->len; i++)
        cgroup = cgroup_at(hierarchies->pdata[i], folder);
    return cgroup;
}

static struct cgroup *find_by_path(const GPtrArray *hierarchies, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", 3);
    bool is_line = g_strv_length(fields) == 3 && g_ascii_isdigit(*text) && *fields[2] == '/';
    g_autofree char *path = g_canonicalize_filename(text, "/");
    AUTO_CGROUP empty = NULL;
    for (unsigned i = 0; i < hierarchies->len; i++) {
        const struct hierarchy *hierarchy = hierarchies->pdata[i];
        g_autofree char *in_line = hierarchy_path_in(text, hierarchy_controller(hierarchy));
        g_autofree char *folder = hierarchy_folder(hierarchy, is_line ? in_line : path);
        AUTO_CGROUP cgroup = cgroup_at(hierarchy, folder);
        if (cgroup && is_populated(cgroup))
            return g_steal_pointer(&cgroup);
        if (!empty)
            empty = g_steal_pointer(&cgroup);
    }
    return g_steal_pointer(&empty);
}

static bool names_unit(const char *name, const void *wanted)
{
    static const char *const endings[] = {"", ".service", ".scope", ".slice", NULL};
    return g_str_has_prefix(name, wanted) && g_strv_contains(endings, name + strlen(wanted));
}

struct error *cgroup_find(const char *text, struct cgroup **out)
{
    g_autoptr(GPtrArray) hierarchies = hierarchies_mounted();
    if (!hierarchies->len)
        return error_new(CODE_TARGET_NOT_FOUND, "mount /sys/fs/cgroup, or attach with --pid",
                         "cannot look for cgroup '%s': no cgroup file system is mounted", text);
    *out = *text ? find_by_folder(hierarchies, text) ?: find_by_path(hierarchies, text) : NULL;
    if (*out)
        return NULL;
    g_autoptr(GPtrArray) found = cgroups_matching(names_unit, text);
    if (found->len > 1)
        return error_new(CODE_USAGE, "give its whole path", "%u cgroups are named '%s': %s, %s%s",
                         found->len, text, ((struct cgroup *)found->pdata[0])->path,
                         ((struct cgroup *)found->pdata[1])->path, found->len > 2 ? "..." : "");
    if (!found->len)
        return error_new(CODE_TARGET_NOT_FOUND,
                         "look a process's cgroup up with: cat /proc/PID/cgroup",
                         "there is no cgroup '%s'", text);
    *out = g_ptr_array_steal_index(found, 0);
    return NULL;
}

// 0 where there is no quota.
static double quota_of(const char *folder)
{
    g_autofree char *max = host_read("%s/cpu.max", folder);
    double quota = 0;
    double period = 0;
    if (!max) {
        quota = (double)host_read_number(0, "%s/cpu.cfs_quota_us", folder);
        period = (double)host_read_number(0, "%s/cpu.cfs_period_us", folder);
    } else if (sscanf(max, "%lf %lf", &quota, &period) != 2) {
        return 0;
    }
    return quota > 0 && period > 0 ? quota / period : 0;
}

struct cgroup *cgroup_limiting(uint32_t pid, double *quota_cpus)
{
    g_autofree char *membership = host_read("/proc/%u/cgroup", pid);
    g_autoptr(GPtrArray) hierarchies = hierarchies_mounted();
    struct cgroup *tightest = NULL;
    for (unsigned i = 0; i < hierarchies->len; i++) {
        const struct hierarchy *hierarchy = hierarchies->pdata[i];
        const char *controller = hierarchy_controller(hierarchy);
        if (controller && !g_strv_contains((const char *const *)hierarchy->controllers, "cpu"))
            continue;
        g_autofree char *path = hierarchy_path_in(membership, controller);
        g_autofree char *folder = hierarchy_folder(hierarchy, path);
        for (; folder && *folder && path_within(folder, hierarchy->mount_point);
             *strrchr(folder, '/') = '\0') {
            double quota = quota_of(folder);
            if (quota > 0 && (!tightest || quota < *quota_cpus)) {
                cgroup_free(tightest);
                tightest = cgroup_at(hierarchy, folder);
                *quota_cpus = quota;
            }
        }
    }
    return tightest;
}

uint64_t cgroup_throttled_ns(const struct cgroup *cgroup)
{
    g_autofree char *stat = host_read("%s/cpu.stat", cgroup->folder);
    return cgroup->controller ? host_field_number(stat, "throttled_time")
                              : host_field_number(stat, "throttled_usec") * NS_PER_US;
}
