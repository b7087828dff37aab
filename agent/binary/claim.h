// What the kernel said about a mapped file, and the test that an open file is that very one.
#pragma once

#include "binary/binary.h"

// What is not known is 0.
struct file_claim {
    const char *path;
    struct build_id build_id;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
    int64_t mapped_unix_ns; // contents written after this are not what was mapped
};

// For a claim without a build id.
bool claim_matches_inode(const struct file_claim *claim, int fd);

// Takes over an O_PATH descriptor, or -1, and opens it for reading if it is a regular file. Opening
// anything else could block, or act on a device. -1 with errno on failure.
int reopen_regular_file(int path_fd);
