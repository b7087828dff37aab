// Who a process is and which file system it sees, remembered so that its files can still be read,
// and only those that it could read itself, after it has gone.
//
// Immutable and reference-counted, so threads may share it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct identity {
    uid_t uid; // as our own user namespace sees them
    gid_t gid;
    const gid_t *groups;
    size_t group_count;
    int root_fd;       // O_PATH; -1 where we may not look
    bool has_own_root; // it sees another file system than we do
};

// Of the process that has this thread, or NULL when it has gone. `inner_pid`, the process's pid in
// its own namespace, may be NULL.
struct identity *identity_read(pid_t tid, pid_t *inner_pid);

// Our own.
struct identity *identity_of_self(void);

// Another user, in no group, below the same root.
struct identity *identity_as_user(const struct identity *identity, uid_t uid);

struct identity *identity_ref(struct identity *identity);
void identity_unref(struct identity *identity); // accepts NULL

// Opens a regular file for reading, below the process's root and with its rights. Symbolic links
// cannot lead out of that root, and nothing blocks on a FIFO or device. -1 with errno on failure.
int identity_open(const struct identity *identity, const char *path);

// An O_PATH descriptor of whatever is at a path below the process's root, found with our rights.
int identity_find(const struct identity *identity, const char *path);

// Removes a file that the user owns, in the same way.
void identity_remove(const struct identity *identity, const char *path);
