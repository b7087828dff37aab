#include "symbols/plt.h"

#define STUB_SIZE 16

struct plt {
    GArray *slots;               // struct plt_slot
    GArray *slot_ranges, *stubs; // their values index `slots`
};

static bool fills_slot(unsigned machine, uint64_t type)
{
    if (machine == EM_AARCH64)
        return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT ||
               type == R_AARCH64_IRELATIVE;
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE;
}

static void read_slots(struct plt *plt, const struct mapped_elf *file,
                       const struct elf_section *section)
{
    Elf_Scn *table = elf_getscn(file->elf, section->header.sh_link);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    Elf_Data *relocations = elf_getdata(section->handle, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (!fills_slot(file->header.e_machine, GELF_R_TYPE(relocation.r_info)))
            continue;
        struct plt_slot slot = {relocation.r_offset, NULL, relocation.r_addend};
        int index = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if (index > 0 && gelf_getsym(symbols, index, &symbol))
            slot.symbol = elf_strptr(file->elf, table_header.sh_link, symbol.st_name);
        ranges_add(plt->slot_ranges, slot.address, slot.address + 1, plt->slots->len);
        g_array_append_val(plt->slots, slot);
    }
}

static void add_stub(struct plt *plt, uint64_t start, uint64_t end, uint64_t slot_addr)
{
    const struct range *slot = ranges_find(plt->slot_ranges, slot_addr);
    if (slot)
        ranges_add(plt->stubs, start, end, slot->value);
}

// `jmp *slot(%rip)`, somewhere in a stub of 16 bytes or at the start of one of 8.
static void read_x86_stubs(struct plt *plt, struct bytes code, uint64_t address)
{
    for (size_t at = 0; at + 6 <= code.left; at++) {
        if (code.at[at] != 0xff || code.at[at + 1] != 0x25)
            continue;
        int32_t distance = 0;
        memcpy(&distance, code.at + at + 2, sizeof distance);
        size_t start = at % 8 ? at - at % STUB_SIZE : at;
        add_stub(plt, address + start, address + MIN(start + STUB_SIZE, code.left),
                 address + at + 6 + (uint64_t)distance);
    }
}

// `adrp x16, page; ldr x17, [x16, offset]`, which may follow a `bti c`.
static void read_aarch64_stubs(struct plt *plt, struct bytes code, uint64_t address)
{
    uint64_t section_end = address + code.left;
    uint32_t before = 0, adrp = bytes_u32(&code);
    for (; code.left >= sizeof adrp; address += sizeof adrp) {
        uint32_t load = bytes_u32(&code);
        if ((adrp & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211) {
            uint32_t pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3);
            uint64_t distance = (uint64_t)((int32_t)(pages << 11) >> 11) << 12;
            add_stub(plt, address - (before == 0xd503245f ? 4 : 0),
                     MIN(address + STUB_SIZE + 4, section_end),
                     (address & ~UINT64_C(0xfff)) + distance + (load >> 10 & 0xfff) * 8);
        }
        before = adrp;
        adrp = load;
    }
}

struct plt *plt_read(const struct mapped_elf *file)
{
    struct plt *plt = g_new(struct plt, 1);
    *plt = (struct plt){g_array_new(false, false, sizeof(struct plt_slot)), ranges_new(),
                        ranges_new()};
    for (struct elf_section section = {0}; file && mapped_elf_next_section(file, &section);)
        if (section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC)
            read_slots(plt, file, &section);
    ranges_sort(plt->slot_ranges);
    for (struct elf_section section = {0}; file && mapped_elf_next_section(file, &section);) {
        if (!g_str_has_prefix(section.name, ".plt") && strcmp(section.name, ".iplt") != 0)
            continue;
        if (file->header.e_machine == EM_X86_64)
            read_x86_stubs(plt, section.bytes, section.header.sh_addr);
        if (file->header.e_machine == EM_AARCH64)
            read_aarch64_stubs(plt, section.bytes, section.header.sh_addr);
    }
    ranges_sort(plt->stubs);
    for (unsigned i = 1; i < plt->stubs->len; i++) {
        struct range *stub = &g_array_index(plt->stubs, struct range, i);
        stub[-1].end = MIN(stub[-1].end, stub->start);
    }
    return plt;
}

void plt_destroy(struct plt *plt)
{
    if (!plt)
        return;
    g_array_unref(plt->slots);
    g_array_unref(plt->slot_ranges);
    g_array_unref(plt->stubs);
    g_free(plt);
}

const struct plt_slot *plt_slot_at(const struct plt *plt, uint64_t elf_addr)
{
    const struct range *slot = ranges_find(plt->slot_ranges, elf_addr);
    return slot ? &g_array_index(plt->slots, struct plt_slot, slot->value) : NULL;
}

const struct plt_slot *plt_stub_at(const struct plt *plt, uint64_t elf_addr, struct range *stub)
{
    const struct range *found = ranges_find(plt->stubs, elf_addr);
    if (!found)
        return NULL;
    *stub = *found;
    return &g_array_index(plt->slots, struct plt_slot, found->value);
}
