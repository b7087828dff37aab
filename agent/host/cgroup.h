// Control groups, of version 1, version 2 or both at once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "diagnose/error.h"

struct cgroup {
    char *path;       // within its hierarchy: "/system.slice/redis.service"
    char *folder;     // where that is mounted
    char *controller; // one that names a version 1 hierarchy; NULL in version 2
};

// Takes a folder below /sys/fs/cgroup, a path within a hierarchy with or without its first slash, a
// line of /proc/PID/cgroup, or a name that only one cgroup has ("redis.service", "redis"). Version
// 2 is preferred wherever it holds the processes.
struct error *cgroup_find(const char *text, struct cgroup **out);

void cgroup_free(struct cgroup *cgroup); // accepts NULL
typedef struct cgroup cgroup_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cgroup_guard, cgroup_free)
#define AUTO_CGROUP g_autoptr(cgroup_guard)

// The processes in it and below it, as a GArray of uint32_t.
GArray *cgroup_pids(const struct cgroup *cgroup);
bool cgroup_holds(const struct cgroup *cgroup, uint32_t pid);

// Every cgroup whose last name `matches`, without those below a match, from the one hierarchy that
// suits best. The array owns them.
GPtrArray *cgroups_matching(bool (*matches)(const char *name, const void *wanted),
                            const void *wanted);

// The cgroup whose CPU quota binds the process most tightly, or NULL if none does.
struct cgroup *cgroup_limiting(uint32_t pid, double *quota_cpus);

// How long its quota has held it back, since it was made.
uint64_t cgroup_throttled_ns(const struct cgroup *cgroup);
