#include "record/target.h"

#include "host/container.h"
#include "host/proc.h"
#include "host/processes.h"

static bool holds(const GArray *pids, uint32_t pid)
{
    for (unsigned i = 0; i < pids->len; i++)
        if (g_array_index(pids, uint32_t, i) == pid)
            return true;
    return false;
}

static struct error *find_pids(const GArray *ids, struct target *target)
{
    const char *fix = "find the pid with 'pgrep -a NAME', or attach with --name NAME";
    g_autoptr(GString) description = g_string_new("pid");
    target->first_pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (unsigned i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        struct proc_status status;
        struct proc_stat stat;
        if (id == 0 || !proc_read_status(id, &status) || !proc_read_stat(status.pid, 0, &stat))
            return error_new(CODE_TARGET_NOT_FOUND, fix, "no process has pid %u", id);
        if (stat.state == 'Z' && stat.threads <= 1)
            return error_new(CODE_TARGET_NOT_FOUND, fix,
                             "pid %u (%s) has exited, and only awaits its parent", id, stat.name);
        // A thread's id stands for its process.
        if (holds(target->first_pids, status.pid))
            continue;
        g_array_append_val(target->first_pids, status.pid);
        g_string_append_printf(description, "%s%u", i ? "," : " ", status.pid);
    }
    target->description = g_strdup(description->str);
    return NULL;
}

static struct error *find_cgroup(const struct record_options *options, struct target *target)
{
    TRY(options->cgroup ? cgroup_find(options->cgroup, &target->cgroup)
                        : container_find(options->container, &target->cgroup));
    target->description = options->cgroup ? g_strconcat("cgroup ", target->cgroup->path, NULL)
                                          : g_strconcat("container ", options->container, NULL);
    target->first_pids = cgroup_pids(target->cgroup);
    return NULL;
}

struct error *target_find(const struct record_options *options, struct target *target)
{
    *target = (struct target){.name = options->name};
    if (options->pids) {
        target->kind = TARGET_PIDS;
        return find_pids(options->pids, target);
    }
    if (options->name) {
        target->kind = TARGET_NAME;
        target->description = g_strconcat("name ", options->name, NULL);
        return processes_named(options->name, &target->first_pids);
    }
    if (options->cgroup || options->container) {
        target->kind = TARGET_CGROUP;
        return find_cgroup(options, target);
    }
    target->kind = options->system ? TARGET_SYSTEM : TARGET_COMMAND;
    target->description = g_strdup(options->system ? "system" : "launched");
    target->first_pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return NULL;
}

void target_clear(struct target *target)
{
    g_free(target->description);
    g_clear_pointer(&target->first_pids, g_array_unref);
    cgroup_free(target->cgroup);
}

bool target_is_open(const struct target *target)
{
    return target->kind == TARGET_NAME || target->kind == TARGET_CGROUP;
}

bool target_matches(const struct target *target, uint32_t pid)
{
    return target->cgroup ? cgroup_holds(target->cgroup, pid) : process_has_name(pid, target->name);
}

GArray *target_scan(const struct target *target)
{
    if (target->cgroup)
        return cgroup_pids(target->cgroup);
    GArray *pids = NULL;
    AUTO_ERROR none_now = processes_named(target->name, &pids);
    return none_now ? g_array_new(FALSE, FALSE, sizeof(uint32_t)) : pids;
}
