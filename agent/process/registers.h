// What each architecture calls its registers: perf numbers them one way, and DWARF another.
#pragma once

#include "process/snapshot.h"

// DWARF numbers.
struct register_roles {
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t return_address; // the link register, where there is one
    bool has_link_register;
    uint32_t preserved; // bit N: a call leaves register N as it was
};

// NULL for an unsupported architecture.
const struct register_roles *register_roles_of(enum architecture architecture);

// What to ask for in perf_event_attr.sample_regs_user.
uint64_t registers_perf_mask(enum architecture architecture);

// `values` has one unaligned 64-bit entry for each bit of `mask`, lowest first, as in a sample.
void registers_from_perf(struct registers *registers, enum architecture architecture, uint64_t mask,
                         const void *values);

// For a blocked thread, of which /proc tells no more.
void registers_from_sp_and_pc(struct registers *registers, enum architecture architecture,
                              uint64_t sp, uint64_t pc);

// 0 where unknown.
uint64_t registers_sp(const struct registers *registers);

// For a thread in the kernel of whose stack nothing could be read: whether that is because a system
// call is replacing its memory, and not because it faulted on a new page of the stack.
bool registers_are_in_exec(const struct registers *registers);

// From the name that uname gives.
enum architecture architecture_from_name(const char *name);
