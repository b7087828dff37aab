// Copies the current task's stacks into a record: only the used part of the user stack, page by
// page, because one untouched page fails any larger read. Call stacks_measure(), ring_begin() with
// stacks_most_bytes() included, and stacks_append() last.
#pragma once

#include "capture/bpf/python.bpf.h"
#include "capture/bpf/ring.bpf.h"

// How far above the stack pointer the top of a thread's own stack can be.
#define OWN_STACK_REACH (8 << 20)
#define GUESSED_STACK_BYTES (64 << 10)
#define MAX_ALTERNATE_STACK_BYTES (256 << 10)
// The kernel's signal frame, with the largest vector state, lies within this of the top.
#define SIGNAL_FRAME_REACH (16 << 10)
#define SIGNAL_FRAME_ALIGNMENT 16
// The offset of `curg` in the runtime's `m`; a word less in the latest versions.
#define GO_CURRENT_GOROUTINE 192

#ifdef __TARGET_ARCH_arm64
#define RED_ZONE 0
#define UC_STACK_TO_SP 416
#define GO_G_REGISTER 28
#else
// In an epilogue, unwind rules still point at registers that have just been popped.
#define RED_ZONE 128
#define UC_STACK_TO_SP 144
#endif

// Where the stack that holds a page ends, as the unwinder found it.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct stack_hint_key);
    __type(value, __u64);
} stack_hints SEC(".maps");

struct range {
    __u64 start;
    __u64 end;
};

struct stack_extent {
    __u32 flags;
    struct range alternate;
    struct range own;
};

static __always_inline __u64 saved_register(struct task_struct *task, __u32 index)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)bpf_task_pt_regs(task) + index);
    return value;
}

static __always_inline __u64 *find_hint(__u32 pid, __u64 page)
{
    struct stack_hint_key key = {pid, page};
    return bpf_map_lookup_elem(&stack_hints, &key);
}

static __always_inline __u64 find_top(struct task_struct *task, __u32 pid, __u64 sp, __u32 *flags)
{
    __u64 *hint = find_hint(pid, sp / STACK_PAGE_SIZE);
    if (hint && *hint > sp) {
        *flags |= STACKS_TOP_GUESSED;
        return *hint;
    }
    __u64 top = task->mm->start_stack;
    if (top - sp >= OWN_STACK_REACH)
        top = thread_pointer(task);
    // A fiber's stack may merely lie near these, and only the unwinder can tell.
    if (top - sp > GUESSED_STACK_BYTES)
        *flags |= STACKS_TOP_GUESSED;
    return top - sp < OWN_STACK_REACH ? top : sp + GUESSED_STACK_BYTES;
}

struct signal_search {
    struct range stack;
    __u64 interrupted_sp;
};

// The signal frame's ucontext records the alternate stack's own bounds, which gives it away.
static long try_signal_frame(__u32 index, struct signal_search *search)
{
    __u64 at = (search->stack.end & -SIGNAL_FRAME_ALIGNMENT) - (index + 2) * SIGNAL_FRAME_ALIGNMENT;
    __u64 uc_stack[3];
    bpf_probe_read_user(uc_stack, sizeof(uc_stack), (const void *)at);
    if (uc_stack[0] != search->stack.start || uc_stack[0] + uc_stack[2] != search->stack.end)
        return 0;
    search->interrupted_sp = read_user_word(at + UC_STACK_TO_SP);
    return 1;
}

static __always_inline struct range used_range(__u64 sp, __u64 top, __u64 most_bytes)
{
    __u64 start = (sp - RED_ZONE) & -sizeof(__u64);
    __u64 size = (top - start + 2 * sizeof(__u64)) & -sizeof(__u64);
    return (struct range){start, start + (size < most_bytes ? size : most_bytes)};
}

// The start of the runtime's `g`, which has stayed the same since Go 1.17.
struct goroutine {
    struct range stack;
    __u64 unused[4];
    __u64 machine;
    __u64 saved_sp;
};

static __always_inline bool read_goroutine(__u64 address, struct goroutine *g, __u64 sp)
{
    bpf_probe_read_user(g, sizeof(*g), (const void *)address);
    return g->stack.start <= sp && sp < g->stack.end;
}

// Go runs its collector, C code and the vDSO on a thread's system stack, on behalf of a goroutine
// whose own stack holds the callers. False if the thread is on neither.
static __always_inline bool measure_go(struct task_struct *task, __u64 sp,
                                       struct stack_extent *extent)
{
#ifdef __TARGET_ARCH_arm64
    __u64 current = saved_register(task, GO_G_REGISTER);
#else
    __u64 current = read_user_word(thread_pointer(task) - sizeof(__u64));
#endif
    struct goroutine g, system;
    bool is_on_current = read_goroutine(current, &g, sp);
    __u64 machine = g.machine;
    if (!read_goroutine(read_user_word(machine), &system, sp)) {
        if (is_on_current)
            extent->own = used_range(sp, g.stack.end, MAX_STACK_BYTES - MAX_ALTERNATE_STACK_BYTES);
        return is_on_current;
    }
    extent->alternate = used_range(sp, system.stack.end, MAX_ALTERNATE_STACK_BYTES);
    // Only the vDSO is called with the goroutine still current, and its stack pointer unsaved.
    __u64 caller_sp = g.stack.end - g.stack.start < GUESSED_STACK_BYTES
                          ? g.stack.start
                          : g.stack.end - GUESSED_STACK_BYTES;
    if (is_on_current) {
        read_goroutine(read_user_word(machine + GO_CURRENT_GOROUTINE), &g, 0);
        if (g.machine != machine)
            read_goroutine(read_user_word(machine + GO_CURRENT_GOROUTINE - sizeof(__u64)), &g, 0);
        caller_sp = g.saved_sp;
    }
    if (g.machine == machine && g.stack.start <= caller_sp && caller_sp < g.stack.end)
        extent->own = used_range(caller_sp, g.stack.end, GUESSED_STACK_BYTES * 2);
    return true;
}

static __always_inline void measure(struct task_struct *task, __u32 pid,
                                    struct stack_extent *extent)
{
    *extent = (struct stack_extent){0};
    if ((task->flags & (PF_EXITING | PF_IO_WORKER | PF_KTHREAD)) || !task->mm ||
        BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
        return;
    extent->flags = STACKS_HAVE_USER;

    __u64 sp = saved_register(task, SAVED_SP);
    __u64 room = MAX_STACK_BYTES;
    if (sp - task->sas_ss_sp < task->sas_ss_size) {
        struct signal_search search = {{task->sas_ss_sp, task->sas_ss_sp + task->sas_ss_size}};
        extent->alternate = used_range(sp, search.stack.end, MAX_ALTERNATE_STACK_BYTES);
        room -= MAX_ALTERNATE_STACK_BYTES;
        bpf_loop(SIGNAL_FRAME_REACH / SIGNAL_FRAME_ALIGNMENT, try_signal_frame, &search, 0);
        sp = search.interrupted_sp;
    } else if (find_hint(pid, GO_HINT_PAGE) && measure_go(task, sp, extent)) {
        return;
    }
    if (sp)
        extent->own = used_range(sp, find_top(task, pid, sp, &extent->flags), room);
}

// The verifier checks a global function once, and not for every way of reaching it or leaving it.
// That shortens the start of every recording.
__noinline int stacks_measure(__u32 pid, struct stack_extent *extent)
{
    if (extent)
        measure(bpf_get_current_task_btf(), pid, extent);
    return 0;
}

static __always_inline __u64 stacks_most_bytes(const struct stack_extent *extent)
{
    return MAX_RECORD_BYTES - MAX_STACK_BYTES + (extent->own.end - extent->own.start) +
           (extent->alternate.end - extent->alternate.start);
}

struct page_copy {
    struct ring *ring;
    struct range range;
};

static long copy_page(__u32 index, struct page_copy *copy)
{
    struct ring *ring = copy->ring;
    __u64 page = (copy->range.start & -STACK_PAGE_SIZE) + (__u64)index * STACK_PAGE_SIZE;
    __u64 start = page > copy->range.start ? page : copy->range.start;
    __u64 end = page + STACK_PAGE_SIZE < copy->range.end ? page + STACK_PAGE_SIZE : copy->range.end;
    __u64 size = end - start;
    barrier_var(size);
    if (size > STACK_PAGE_SIZE || page >= copy->range.end)
        return 1;

    __u64 opening = ring->piece ? 0 : sizeof(struct stack_piece);
    void *bytes = ring_at(ring, ring->cursor + opening);
    if (!bytes || bpf_probe_read_user(bytes, size, (const void *)start)) {
        ring->piece = 0;
        return 0;
    }
    if (opening)
        ring->piece = ring->cursor;
    struct stack_piece *piece = ring_at(ring, ring->piece);
    if (!piece)
        return 1;
    if (opening)
        *piece = (struct stack_piece){.start = start};
    piece->size += size;
    ring->cursor += opening + size;
    return 0;
}

__noinline int append_range(__u64 start, __u64 end)
{
    struct page_copy copy = {ring_of_this_cpu(), {start, end}};
    if (!copy.ring || start == end)
        return 0;
    copy.ring->piece = 0;
    return (int)bpf_loop(MAX_STACK_BYTES / STACK_PAGE_SIZE + 1, copy_page, &copy, 0);
}

// Returns how many bytes it took.
__noinline __u32 append_interpreter_frames(__u32 pid)
{
    struct ring *ring = ring_of_this_cpu();
    void *room = ring ? ring_at(ring, ring->cursor) : NULL;
    if (!room)
        return 0;
    __u32 size = python_copy_frames(bpf_get_current_task_btf(), pid, room);
    ring->cursor += size;
    return size;
}

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
    struct uprobe *active_uprobe;
} RELOCATED;

struct task_struct___probed {
    struct uprobe_task *utask;
} RELOCATED;

// An instruction under a uprobe is stepped through in a copy, where no unwind rule is known.
static __always_inline void undo_probe_step(struct task_struct *task, __u64 *pc)
{
    const __u64 longest_instruction = 16;
    struct task_struct___probed *probed = (void *)task;
    struct uprobe_task *step = bpf_core_field_exists(probed->utask) ? probed->utask : NULL;
    if (step && step->active_uprobe && *pc - step->xol_vaddr < longest_instruction)
        *pc += step->vaddr - step->xol_vaddr;
}

static __always_inline void stacks_append(void *context, struct ring *ring,
                                          struct task_struct *task, __u32 pid,
                                          const struct stack_extent *extent, bool in_kernel)
{
    struct task_stacks *stacks = ring_append(ring, sizeof(*stacks));
    void *frames = ring_at(ring, ring->cursor);
    if (!stacks || !frames)
        return;
    long size =
        in_kernel ? bpf_get_stack(context, frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0) : 0;
    stacks->flags = extent->flags;
    stacks->kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    stacks->interpreter_bytes = 0;
    ring->cursor += stacks->kernel_frames * sizeof(__u64);

    if (!(extent->flags & STACKS_HAVE_USER))
        return;
    bpf_probe_read_kernel(stacks->registers, sizeof(stacks->registers),
                          (const void *)bpf_task_pt_regs(task));
    undo_probe_step(task, &stacks->registers[SAVED_PC]);
    stacks->interpreter_bytes = append_interpreter_frames(pid);
    append_range(extent->alternate.start, extent->alternate.end);
    append_range(extent->own.start, extent->own.end);
}
