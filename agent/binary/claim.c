#include "binary/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/cleanup.h"
#include "base/clock.h"

static bool is_after(struct statx_timestamp time, int64_t unix_ns)
{
    return unix_ns && (__int128)time.tv_sec * NS_PER_S + time.tv_nsec > unix_ns;
}

// These tell stat of another device than they tell of in mappings.
static bool renumbers_devices(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

bool claim_matches_inode(const struct file_claim *claim, int fd)
{
    struct statx file;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &file) != 0 ||
        file.stx_ino != claim->inode)
        return false;
    if ((file.stx_dev_major != claim->device_major || file.stx_dev_minor != claim->device_minor) &&
        !renumbers_devices(fd))
        return false;

    // A deleted file's inode number is soon given to the next.
    long generation = 0;
    if (claim->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)claim->inode_generation)
        return false;
    if (file.stx_mask & STATX_BTIME && is_after(file.stx_btime, claim->mapped_unix_ns))
        return false;
    // Either alone is harmless: a modification time from another clock, or a rename.
    return !is_after(file.stx_mtime, claim->mapped_unix_ns) ||
           !is_after(file.stx_ctime, claim->mapped_unix_ns);
}

int reopen_regular_file(int path_fd)
{
    AUTO_FD int found = path_fd;
    struct stat file;
    if (found < 0 || fstat(found, &file) != 0)
        return -1;
    if (!S_ISREG(file.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    // O_NONBLOCK is for a lease that the owner holds.
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
