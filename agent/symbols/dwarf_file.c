#include "symbols/dwarf_file.h"

#include <libdeflate.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2

static const char *const needed[] = {
    "info", "abbrev",      "aranges", "line",   "line_str",
    "str",  "str_offsets", "addr",    "ranges", "rnglists",
};
#define MOST_SECTIONS G_N_ELEMENTS(needed)

// The sections' contents follow it.
struct image_head {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + MOST_SECTIONS];
    char names[1 + MOST_SECTIONS][32];
};

static struct dwarf_section describe(const struct mapped_elf *file,
                                     const struct elf_section *section)
{
    struct dwarf_section packed = {.bytes = section->bytes, .size = section->bytes.left};
    bool is_old_style = g_str_has_prefix(section->name, ".zdebug_");
    for (size_t i = 0; i < MOST_SECTIONS; i++)
        if ((is_old_style || g_str_has_prefix(section->name, ".debug_")) &&
            strcmp(strchr(section->name, '_') + 1, needed[i]) == 0)
            packed.name = needed[i];
    if (is_old_style) {
        bytes_take(&packed.bytes, strlen("ZLIB"));
        packed.method = ELFCOMPRESS_ZLIB;
        packed.size = GUINT64_FROM_BE(bytes_u64(&packed.bytes));
    } else if (section->header.sh_flags & SHF_COMPRESSED) {
        size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
        packed.method = (uint32_t)bytes_unsigned(&packed.bytes, word);
        packed.size = bytes_unsigned(&packed.bytes, word);
        bytes_take(&packed.bytes, word);
    }
    return packed;
}

static bool unpack(const struct dwarf_section *packed, uint8_t *to)
{
    if (packed->method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(to, packed->size, packed->bytes.at, packed->bytes.left) ==
               packed->size;
    if (!packed->method)
        return packed->size == packed->bytes.left && memcpy(to, packed->bytes.at, packed->size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = libdeflate_zlib_decompress(inflater, packed->bytes.at, packed->bytes.left, to,
                                               packed->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

GBytes *dwarf_image_build(uint16_t machine, const struct dwarf_section *sections, size_t count)
{
    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    uint64_t size = sizeof(struct image_head);
    for (size_t i = 0; i < count; i++)
        size += MIN(sections[i].size, limit);
    g_autofree struct image_head *head = size < limit ? g_try_malloc0(size) : NULL;
    if (!head)
        return NULL;
    head->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_shoff = offsetof(struct image_head, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2 + count,
        .e_shstrndx = 1};
    head->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct image_head, names),
                                     .sh_size = sizeof head->names};
    for (uint64_t i = 0, offset = sizeof *head; i < count; offset += sections[i++].size) {
        g_snprintf(head->names[1 + i], sizeof *head->names, ".debug_%s", sections[i].name);
        head->sections[2 + i] = (Elf64_Shdr){.sh_name = (1 + i) * sizeof *head->names,
                                             .sh_type = SHT_PROGBITS,
                                             .sh_offset = offset,
                                             .sh_size = sections[i].size};
        if (sections[i].size && !unpack(&sections[i], (uint8_t *)head + offset))
            return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&head), size);
}

struct dwarf_file dwarf_file_open(const struct mapped_elf *file)
{
    struct dwarf_section sections[MOST_SECTIONS];
    size_t count = 0;
    bool is_packed = false;
    for (struct elf_section section = {0}; mapped_elf_next_section(file, &section);) {
        struct dwarf_section packed = describe(file, &section);
        is_packed |= packed.method != 0;
        if (packed.name && packed.size && count < MOST_SECTIONS)
            sections[count++] = packed;
    }
    struct dwarf_file opened = {.sections = file};
    if (is_packed) {
        GBytes *image = dwarf_image_build(file->header.e_machine, sections, count);
        opened.sections = opened.unpacked = image ? mapped_elf_from_bytes(image) : NULL;
    }
    if (opened.sections)
        opened.dwarf = dwarf_begin_elf(opened.sections->elf, DWARF_C_READ, NULL);
    return opened;
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    mapped_elf_destroy(file->unpacked);
}
