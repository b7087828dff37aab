#include "host/surroundings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/files.h"

// Samples carry the pids of our namespace, and /proc is asked about those.
static struct error *check_proc(void)
{
    g_autofree char *status = host_read("/proc/self/status");
    g_autofree char *ids = host_field_text(status, "NSpid");
    if (status && !(ids && strchr(ids, '\t')))
        return NULL;
    return error_new(CODE_NO_PERMISSION,
                     "mount it (mount -t proc proc /proc), or put this before the command: "
                     "unshare --mount-proc",
                     "%s, so the target's programs cannot be read",
                     status ? "/proc belongs to another pid namespace"
                            : "/proc is not mounted, or belongs to another pid namespace");
}

// The kernel stamps samples with its own clock, whatever ours has been set to.
static struct error *check_clock(void)
{
    g_autofree char *offsets = host_read("/proc/self/timens_offsets");
    int64_t seconds = 0, nanoseconds = 0;
    if (!offsets || sscanf(offsets, "%*s %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) != 2 ||
        (!seconds && !nanoseconds))
        return NULL;
    return error_new(CODE_NO_PERMISSION,
                     "record from outside it, or put this before the command: sudo unshare --time "
                     "--monotonic=0 --fork",
                     "this time namespace moves the clock by %" PRId64
                     " s, so the kernel's samples cannot be placed in time",
                     seconds);
}

struct error *surroundings_check(void)
{
    TRY(check_proc());
    return check_clock();
}
