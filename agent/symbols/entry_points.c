#include "symbols/entry_points.h"

#include "symbols/ranges.h"

// What precedes a function is a return, a jump or padding.
static bool follows_x86_function(const uint8_t *code, size_t at)
{
    static const uint8_t last_bytes[] = {0xc3, 0xcc, 0x90, 0xf4, 0x00};
    return at >= 5 &&
           (memchr(last_bytes, code[at - 1], sizeof last_bytes) || code[at - 2] == 0xeb ||
            code[at - 5] == 0xe9 || code[at - 5] == 0xe8 || code[at - 2] == 0x0f);
}

// `call distance` and `lea distance(%rip)`, tried at every byte.
static void find_x86(struct bytes code, uint64_t start, GArray *found)
{
    for (size_t at = 2; at + sizeof(int32_t) <= code.left; at++) {
        if (code.at[at - 1] != 0xe8 && (code.at[at - 2] != 0x8d || (code.at[at - 1] & 0xc7) != 5))
            continue;
        int32_t distance = 0;
        memcpy(&distance, code.at + at, sizeof distance);
        uint64_t target = at + sizeof distance + (uint64_t)distance;
        if (distance && target < code.left && follows_x86_function(code.at, target))
            ranges_add(found, start + target, start + target + 1, 0);
    }
}

// `bl distance`.
static void find_aarch64(struct bytes code, uint64_t start, GArray *found)
{
    for (uint64_t address = start; code.left >= sizeof(uint32_t); address += sizeof(uint32_t)) {
        uint32_t word = bytes_u32(&code);
        uint64_t target = address + (uint64_t)((int32_t)(word << 6) >> 4);
        if (word >> 26 == 0x25)
            ranges_add(found, target, target + 1, 0);
    }
}

GArray *entry_points_find(const struct mapped_elf *file)
{
    GArray *found = ranges_new();
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        struct bytes code = mapped_elf_image(file, segment->p_vaddr);
        if (file->header.e_machine == EM_X86_64)
            find_x86(code, segment->p_vaddr, found);
        if (file->header.e_machine == EM_AARCH64)
            find_aarch64(code, segment->p_vaddr, found);
    }
    ranges_add(found, file->header.e_entry, file->header.e_entry + 1, 0);
    ranges_sort(found);
    return found;
}
