#include "capture/blocked.h"

#include <sys/uio.h>

#include "host/files.h"
#include "process/registers.h"

#define STACK_BYTES (256 << 10)

static char *read_state(uint32_t pid, uint32_t tid)
{
    return host_read("/proc/%u/task/%u/syscall", pid, tid);
}

struct blocked_thread *blocked_thread_read(uint32_t pid, uint32_t tid)
{
    // "NUMBER ARGUMENT... SP PC", "-1 SP PC" or "running".
    g_autofree char *state = read_state(pid, tid);
    g_auto(GStrv) words = g_strsplit(state ? state : "", " ", -1);
    unsigned count = g_strv_length(words);
    if (count != 3 && count != 3 + SYSCALL_ARGUMENTS)
        return NULL;
    uint64_t sp = g_ascii_strtoull(words[count - 2], NULL, 16);
    uint64_t pc = g_ascii_strtoull(words[count - 1], NULL, 16);

    g_autofree struct blocked_thread *thread = g_malloc(sizeof(*thread) + STACK_BYTES);
    *thread = (struct blocked_thread){.syscall = g_ascii_strtoll(words[0], NULL, 10)};
    for (unsigned i = 0; i < count - 3; i++)
        thread->arguments[i] = g_ascii_strtoull(words[i + 1], NULL, 16);
    // The read ends by itself where the stack's mapping does.
    struct iovec local = {thread->stack_bytes, STACK_BYTES}, remote = {(void *)sp, STACK_BYTES};
    ssize_t size = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    // A thread that woke meanwhile may have changed its stack.
    g_autofree char *state_after = read_state(pid, tid);
    if (size <= 0 || g_strcmp0(state, state_after) != 0)
        return NULL;

    struct captured_stacks *stacks = &thread->stacks;
    stacks->has_user = true;
    stacks->segments[0] = (struct stack_segment){sp, (size_t)size, thread->stack_bytes};
    stacks->user.segments = stacks->segments;
    stacks->user.segment_count = 1;
    stacks->user.blocked_tid = tid;
    registers_from_sp_and_pc(&stacks->user.registers, ARCHITECTURE_NATIVE, sp, pc);
    return g_steal_pointer(&thread);
}
