// Containers of Docker, podman, containerd and CRI-O, known by the cgroup tree and the engines'
// files on disk. No engine is asked, so none needs to be running or to trust us.
#pragma once

#include "host/cgroup.h"

// By name, id, or the start of an id. A prefix such as "containerd://" is ignored.
struct error *container_find(const char *name_or_id, struct cgroup **out);

// The full id of the container that the process is in, or NULL.
char *container_id_of(uint32_t pid);

// The container's name, or else its short id.
char *container_label(const char *id);
