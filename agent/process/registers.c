#include "process/registers.h"

#include <string.h>

enum { PERF_REGISTER_COUNT = 33, UNUSED = -1, PC = -2 };

struct register_set {
    const char *name;
    struct register_roles roles;
    unsigned perf_count;
    int8_t dwarf_of_perf[PERF_REGISTER_COUNT];
};

// The orders are those of the kernel's asm/perf_regs.h and of each architecture's ABI.
static const struct register_set sets[] = {
    [ARCHITECTURE_X86_64] =
        {
            .name = "x86_64",
            .roles = {.stack_pointer = 7,
                      .frame_pointer = 6,
                      .return_address = 16,
                      .preserved = 1U << 3 | 1U << 6 | 0xfU << 12},
            .perf_count = 24,
            // ax bx cx dx si di bp sp ip, the flags, six segments, r8 to r15
            .dwarf_of_perf = {0,  3,      2,      1,      4,      5,      6,      7,
                              PC, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED,
                              8,  9,      10,     11,     12,     13,     14,     15},
        },
    [ARCHITECTURE_AARCH64] =
        {
            .name = "aarch64",
            .roles = {.stack_pointer = 31,
                      .frame_pointer = 29,
                      .return_address = 30,
                      .has_link_register = true,
                      .preserved = 0x7ffU << 19},
            .perf_count = 33,
            .dwarf_of_perf = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                              17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC},
        },
    [ARCHITECTURE_UNSUPPORTED] = {0},
};

const struct register_roles *register_roles_of(enum architecture architecture)
{
    return architecture == ARCHITECTURE_UNSUPPORTED ? NULL : &sets[architecture].roles;
}

uint64_t registers_perf_mask(enum architecture architecture)
{
    uint64_t mask = 0;
    for (unsigned i = 0; i < sets[architecture].perf_count; i++)
        mask |= (uint64_t)(sets[architecture].dwarf_of_perf[i] != UNUSED) << i;
    return mask;
}

void registers_from_perf(struct registers *registers, enum architecture architecture, uint64_t mask,
                         const void *values)
{
    const struct register_set *set = &sets[architecture];
    registers->architecture = architecture;
    registers->pc = 0;
    registers->known = 0;
    mask &= (UINT64_C(1) << set->perf_count) - 1;
    for (const uint8_t *at = values; mask; mask &= mask - 1, at += sizeof(uint64_t)) {
        int8_t number = set->dwarf_of_perf[__builtin_ctzll(mask)];
        if (number == PC) {
            memcpy(&registers->pc, at, sizeof(uint64_t));
        } else if (number != UNUSED) {
            memcpy(&registers->values[number], at, sizeof(uint64_t));
            registers->known |= 1U << number;
        }
    }
}

void registers_from_sp_and_pc(struct registers *registers, enum architecture architecture,
                              uint64_t sp, uint64_t pc)
{
    unsigned number = sets[architecture].roles.stack_pointer;
    *registers = (struct registers){.architecture = architecture, .pc = pc, .known = 1U << number};
    registers->values[number] = sp;
}

uint64_t registers_sp(const struct registers *registers)
{
    unsigned number = sets[registers->architecture].roles.stack_pointer;
    return registers->known >> number & 1 ? registers->values[number] : 0;
}

bool registers_are_in_exec(const struct registers *registers)
{
    // On x86-64 the call's number is gone, but any call leaves its address in rcx.
    enum { RCX = 2, X8 = 8, AARCH64_EXECVE = 221 };
    if (registers->architecture == ARCHITECTURE_X86_64)
        return registers->known >> RCX & 1 && registers->values[RCX] == registers->pc;
    return registers->known >> X8 & 1 && registers->values[X8] == AARCH64_EXECVE;
}

enum architecture architecture_from_name(const char *name)
{
    enum architecture architecture = 0;
    while (architecture < ARCHITECTURE_UNSUPPORTED && strcmp(name, sets[architecture].name) != 0)
        architecture++;
    return architecture;
}
