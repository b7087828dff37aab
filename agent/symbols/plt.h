// Calls into other modules go through slots that the loader fills, mostly by way of PLT stubs. The
// stubs have no symbols, and each linker lays them out differently, so they are known by the slot
// that they jump through.
#pragma once

#include "symbols/mapped_elf.h"
#include "symbols/ranges.h"

struct plt;

struct plt_slot {
    uint64_t address;
    const char *symbol; // NULL for a function that is chosen at load time
    uint64_t chooser;   // the address of the function that chooses it
};

struct plt *plt_read(const struct mapped_elf *file); // accepts NULL
void plt_destroy(struct plt *plt);                   // accepts NULL

// Each gives NULL if there is none.
const struct plt_slot *plt_slot_at(const struct plt *plt, uint64_t elf_addr);
const struct plt_slot *plt_stub_at(const struct plt *plt, uint64_t elf_addr, struct range *stub);
