// Confines the process that reads untrusted binaries: no root, no capabilities, and no system calls
// but those for memory and for the descriptors that it is handed.
#pragma once

// For good. The process must have one thread.
void sandbox_enter(void);

// libdw opens split debug files by itself. While `open_file` is set, it is called in place of each
// open(), and returns a descriptor or -1; otherwise every open() fails.
// No path is a link here, so libdw takes /proc/self/fd for the folder of every binary.
void sandbox_route_opens(int (*open_file)(void *context, const char *path), void *context);
