#include "record/stack_hints.h"

#include "capture/bpf/abi.h"
#include "process/registers.h"

#define GROWTH 4
#define WASTE_WORTH_A_HINT (4 * STACK_PAGE_SIZE)

void stack_hints_learn(struct bpf_sampler *sampler, const struct process *process,
                       const struct snapshot *snapshot, const struct walk *walk)
{
    uint32_t pid = (uint32_t)process->pid;
    if (process->executable && process->executable->is_go) {
        bpf_sampler_set_go(sampler, pid, true);
        return;
    }
    if (snapshot->segment_count == 0)
        return;
    uint64_t sp = registers_sp(&snapshot->registers);
    const struct stack_segment *highest = &snapshot->segments[snapshot->segment_count - 1];
    uint64_t copied_to = highest->start + highest->size;
    if (walk->end == UNWIND_WHOLE && walk->top_addr > sp &&
        walk->top_addr + WASTE_WORTH_A_HINT < copied_to)
        bpf_sampler_hint(sampler, pid, sp, walk->top_addr + STACK_PAGE_SIZE);
    else if (walk->end == UNWIND_OUT_OF_BYTES && walk->wanted_addr >= copied_to &&
             walk->wanted_addr - sp < MAX_STACK_BYTES - STACK_PAGE_SIZE)
        bpf_sampler_hint(sampler, pid, sp, sp + GROWTH * (walk->wanted_addr - sp));
}
