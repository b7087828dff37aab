// Counts the target's hits of entry probes. Each probe's cookie says which counter is its own.
#include "capture/bpf/target.bpf.h"

#define COUNTERS 256

char program_license[] SEC("license") = "GPL";

__u64 counts[COUNTERS];
// The launched process, while it is still a copy of the recorder.
__u32 unborn_pid;

SEC("uprobe")
int count_call(void *context)
{
    __u32 pid = visible_pid(bpf_get_current_task_btf());
    __u64 counter = bpf_get_attach_cookie(context);
    if (counter < COUNTERS && pid != unborn_pid && in_target(pid))
        __sync_fetch_and_add(&counts[counter], 1);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int notice_exec(void *context __attribute__((unused)))
{
    if (visible_pid(bpf_get_current_task_btf()) == unborn_pid)
        unborn_pid = 0;
    return 0;
}
