// The cgroup hierarchies that are mounted here.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct hierarchy {
    char *mount_point;
    char *root;        // the cgroup that is mounted there; "" for the top
    GStrv controllers; // NULL in version 2
};

// Of struct hierarchy: version 2 first, then those of version 1 that best follow processes.
GPtrArray *hierarchies_mounted(void);
GPtrArray *hierarchies_parse(const char *mountinfo);

// The controller that stands for a version 1 hierarchy; NULL in version 2.
const char *hierarchy_controller(const struct hierarchy *hierarchy);

// The folder of a cgroup, or NULL if the mount does not reach it.
char *hierarchy_folder(const struct hierarchy *hierarchy, const char *path);

// From the text of /proc/PID/cgroup: the path in the hierarchy that has `controller`, or with NULL
// in version 2. NULL if there is none.
char *hierarchy_path_in(const char *membership, const char *controller);

// Whether `path` is `top` or lies below it.
bool path_within(const char *path, const char *top);
