// In a file of its own, so that a test can stand in for the kernel.
#include <sys/syscall.h>
#include <unistd.h>

#include "events/plan.h"

int event_open(const struct perf_event_attr *attr, int tid, int cpu, int group_fd)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}
