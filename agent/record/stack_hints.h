// Teaches the BPF source where stacks end, in the cases that the kernel cannot know: goroutines,
// and the stacks of fibers and coroutines.
#pragma once

#include "capture/bpf_sampler.h"
#include "unwind/unwinder.h"

// After a sample whose top was guessed: the next one from that page copies more, or less.
void stack_hints_learn(struct bpf_sampler *sampler, const struct process *process,
                       const struct snapshot *snapshot, const struct walk *walk);
