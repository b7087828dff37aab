#include "symbols/frame_ranges.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "symbols/ranges.h"

struct frames {
    struct bytes all;
    uint64_t address;
    size_t pointer_size;
};

static uint64_t read_pointer(const struct frames *frames, struct bytes *bytes, uint8_t encoding)
{
    uint64_t here = frames->address + (uint64_t)(bytes->at - frames->all.at);
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? here : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base + bytes_unsigned(bytes, frames->pointer_size);
    case DW_EH_PE_udata4:
        return base + bytes_u32(bytes);
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)bytes_u32(bytes);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + bytes_u64(bytes);
    default:
        bytes->failed = true;
        return 0;
    }
}

// How the entries that share the common entry at `offset` write their addresses.
static uint8_t address_encoding(const struct frames *frames, uint64_t offset)
{
    struct bytes entry = frames->all;
    bytes_take(&entry, offset);
    bytes_take(&entry, 2 * sizeof(uint32_t) + 1); // length, id, version
    const char *augmentation = bytes_string(&entry);
    if (*augmentation != 'z')
        return DW_EH_PE_absptr;
    for (int i = 0; i < 4; i++) // two alignments, the return register, the augmentation's size
        bytes_uleb128(&entry);
    for (const char *letter = augmentation; *letter && letter < augmentation + 8; letter++) {
        uint8_t encoding = strchr("LPR", *letter) ? bytes_u8(&entry) : 0;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            read_pointer(frames, &entry, encoding);
    }
    return DW_EH_PE_absptr;
}

static struct frames find_frames(const struct mapped_elf *file)
{
    struct frames frames = {.pointer_size = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8};
    frames.all = mapped_elf_section(file, ".eh_frame", &frames.address);
    const GElf_Phdr *index = mapped_elf_segment(file, PT_GNU_EH_FRAME);
    if (frames.all.left || !index)
        return frames;
    frames.address = index->p_vaddr;
    struct bytes header = frames.all = mapped_elf_image(file, index->p_vaddr);
    uint8_t encoding = bytes_u32(&header) >> 8;
    frames.address = read_pointer(&frames, &header, encoding);
    frames.all = mapped_elf_image(header.failed ? NULL : file, frames.address);
    return frames;
}

GArray *frame_ranges_read(const struct mapped_elf *file)
{
    GArray *ranges = ranges_new();
    struct frames frames = file ? find_frames(file) : (struct frames){0};
    struct bytes rest = frames.all;
    for (uint32_t size = 0; (size = bytes_u32(&rest));) {
        uint64_t offset = frames.all.left - rest.left;
        struct bytes entry = bytes_of(bytes_take(&rest, size), size);
        uint32_t back_to_common = entry.at ? bytes_u32(&entry) : 0;
        if (!back_to_common)
            continue;
        uint8_t encoding = address_encoding(&frames, offset - back_to_common);
        uint64_t start = read_pointer(&frames, &entry, encoding);
        uint64_t length = read_pointer(&frames, &entry, encoding & 0x0f);
        if (!entry.failed)
            ranges_add(ranges, start, start + length, 0);
    }
    ranges_sort(ranges);
    return ranges;
}
