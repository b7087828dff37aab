#include "unwind/tables.h"

#include "unwind/cfi_limits.h"
#include "unwind/go_frames.h"

// Ten times the largest that we know of, a browser's.
enum { MAX_TABLE_BYTES = 256 << 20 };

struct tables {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    struct go_frames *go;

    bool sought_debug_frame;
    GByteArray *debug_image;
    Elf *debug_elf;
    Dwarf *debug_dwarf;
};

static void destroy_tables(void *data)
{
    struct tables *tables = data;
    go_frames_destroy(tables->go);
    dwarf_end(tables->debug_dwarf);
    elf_end(tables->debug_elf);
    g_clear_pointer(&tables->debug_image, g_byte_array_unref);
    dwarf_cfi_end(tables->eh_frame);
    elf_end(tables->elf);
    g_free(tables);
}

// libdw reads the sections whole or, where there are no section headers, the rest of the file.
static bool eh_frame_fits(Elf *elf, int fd)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_headers_section(elf, ".eh_frame", &header);
    if (!section)
        return lseek(fd, 0, SEEK_END) <= MAX_TABLE_BYTES;
    return header.sh_size <= MAX_TABLE_BYTES &&
           (!elf_headers_section(elf, ".eh_frame_hdr", &header) ||
            header.sh_size <= MAX_TABLE_BYTES) &&
           !cfi_exceeds_limits(elf_rawdata(section, NULL), true);
}

static struct tables *tables_of(struct binary *binary)
{
    int fd = binary->unwind_tables ? -1 : binary_fd(binary);
    if (fd >= 0) {
        struct tables *tables = g_new0(struct tables, 1);
        tables->elf = elf_headers_open(fd);
        if (tables->elf && eh_frame_fits(tables->elf, fd))
            tables->eh_frame = dwarf_getcfi_elf(tables->elf);
        tables->go = binary->is_go ? go_frames_read(binary, tables->elf) : NULL;
        binary->unwind_tables = tables;
        binary->unwind_tables_destroy = destroy_tables;
    }
    return binary->unwind_tables;
}

static Elf_Data *read_debug_frame(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_headers_section(elf, ".debug_frame", &header);
    if (!section || header.sh_size > MAX_TABLE_BYTES)
        return NULL;
    GElf_Chdr compression;
    if (header.sh_flags & SHF_COMPRESSED &&
        (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_TABLE_BYTES ||
         elf_compress(section, 0, 0) < 0))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf && !cfi_exceeds_limits(data, false) ? data : NULL;
}

// libdw would read and decompress all of a file's DWARF, so it is shown one with this section
// alone.
static GByteArray *image_with_only(const Elf_Data *debug_frame, const GElf_Ehdr *model)
{
    static const char names[32] = "\0.shstrtab\0.debug_frame";
    struct front {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[sizeof names];
    } front = {
        .header = *model,
        .sections[1] = {.sh_name = 1,
                        .sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct front, names),
                        .sh_size = sizeof names},
        .sections[2] = {.sh_name = sizeof "\0.shstrtab",
                        .sh_type = SHT_PROGBITS,
                        .sh_offset = sizeof front,
                        .sh_size = debug_frame->d_size},
    };
    memcpy(front.names, names, sizeof names);
    front.header.e_phoff = front.header.e_phnum = 0;
    front.header.e_shoff = offsetof(struct front, sections);
    front.header.e_shnum = G_N_ELEMENTS(front.sections);
    front.header.e_shstrndx = 1;
    GByteArray *image = g_byte_array_sized_new(sizeof front + debug_frame->d_size);
    g_byte_array_append(image, (const uint8_t *)&front, sizeof front);
    return g_byte_array_append(image, debug_frame->d_buf, debug_frame->d_size);
}

static Dwarf_CFI *debug_frame_of(struct tables *tables, const struct binary *binary)
{
    if (!tables->sought_debug_frame) {
        tables->sought_debug_frame = true;
        g_autoptr(Elf) elf = elf_headers_open(binary_fd(binary));
        GElf_Ehdr header;
        const Elf_Data *data = gelf_getehdr(elf, &header) ? read_debug_frame(elf) : NULL;
        if (!data)
            return NULL;
        tables->debug_image = image_with_only(data, &header);
        tables->debug_elf = elf_memory((char *)tables->debug_image->data, tables->debug_image->len);
        tables->debug_dwarf = dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL);
    }
    return dwarf_getcfi(tables->debug_dwarf);
}

bool tables_go_rule(struct binary *binary, uint64_t elf_addr, struct rule *rule)
{
    const struct tables *tables = tables_of(binary);
    return tables && tables->go && go_frames_rule(tables->go, elf_addr, rule);
}

Dwarf_Frame *tables_frame_at(struct binary *binary, uint64_t elf_addr)
{
    struct tables *tables = tables_of(binary);
    Dwarf_Frame *frame = NULL;
    if (tables && (dwarf_cfi_addrframe(tables->eh_frame, elf_addr, &frame) == 0 ||
                   dwarf_cfi_addrframe(debug_frame_of(tables, binary), elf_addr, &frame) == 0))
        return frame;
    return NULL;
}
