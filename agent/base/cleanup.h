// Scope guards for what GLib's g_autoptr and g_autofree do not already cover.
#pragma once

#include <dirent.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline void fd_clear(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

// `AUTO_FD int fd = open(...)`; g_steal_fd() takes it out of the guard.
#define AUTO_FD __attribute__((cleanup(fd_clear)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
