// Counts the hits of entry probes.
#include "capture/bpf/target.bpf.h"

#include "capture/bpf/calls_abi.h"

char program_license[] SEC("license") = "GPL";

struct call_counter counters[CALL_COUNTERS];
// The launched process, while it is still a copy of the recorder.
__u32 unborn_pid;

SEC("uprobe")
int count_call(void *context)
{
    __u32 pid = visible_pid(bpf_get_current_task_btf());
    __u64 cookie = bpf_get_attach_cookie(context);
    if ((cookie & ~COOKIE_EVERYWHERE) >= CALL_COUNTERS || pid == unborn_pid)
        return 0;
    struct call_counter *counter = &counters[cookie % CALL_COUNTERS];
    if (!in_target(pid))
        __sync_fetch_and_add(&counter->strangers_hits, 1);
    else if (counter->is_everywhere == cookie / COOKIE_EVERYWHERE)
        __sync_fetch_and_add(&counter->hits, 1);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int notice_exec(void *context __attribute__((unused)))
{
    if (visible_pid(bpf_get_current_task_btf()) == unborn_pid)
        unborn_pid = 0;
    return 0;
}
