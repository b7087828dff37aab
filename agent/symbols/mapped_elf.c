#include "symbols/mapped_elf.h"

#include "base/cleanup.h"

static struct bytes file_part(const struct mapped_elf *file, uint64_t offset, uint64_t size)
{
    size_t total = 0;
    const uint8_t *start = g_bytes_get_data(file->contents, &total);
    return offset < total ? bytes_of(start + offset, MIN(size, total - offset)) : bytes_of(NULL, 0);
}

struct mapped_elf *mapped_elf_from_bytes(GBytes *contents)
{
    AUTO_MAPPED_ELF file = g_new0(struct mapped_elf, 1);
    file->contents = contents;
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    size_t size = 0;
    char *start = (char *)g_bytes_get_data(contents, &size);
    elf_version(EV_CURRENT);
    file->elf = size >= sizeof(Elf64_Ehdr) ? elf_memory(start, size) : NULL;
    if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
        file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    GElf_Phdr segment;
    for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
        g_array_append_val(file->segments, segment);
    struct bytes id = mapped_elf_note(file, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    file->build_id = build_id_from(id.at, id.left);
    return g_steal_pointer(&file);
}

struct mapped_elf *mapped_elf_open(int fd)
{
    AUTO_FD int owned = fd;
    g_autoptr(GMappedFile) mapped = owned < 0 ? NULL : g_mapped_file_new_from_fd(owned, true, NULL);
    struct mapped_elf *file =
        mapped ? mapped_elf_from_bytes(g_mapped_file_get_bytes(mapped)) : NULL;
    if (file)
        fstat(owned, &file->status);
    return file;
}

void mapped_elf_destroy(struct mapped_elf *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->contents);
    g_array_unref(file->segments);
    g_free(file);
}

bool mapped_elf_next_section(const struct mapped_elf *file, struct elf_section *section)
{
    size_t names = 0;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    const GElf_Shdr *header = &section->header;
    section->name = elf_strptr(file->elf, names, header->sh_name) ?: "";
    section->bytes =
        file_part(file, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
    return true;
}

struct bytes mapped_elf_section(const struct mapped_elf *file, const char *name, uint64_t *address)
{
    for (struct elf_section section = {0}; file && mapped_elf_next_section(file, &section);) {
        if (strcmp(section.name, name) != 0)
            continue;
        if (address)
            *address = section.header.sh_addr;
        return section.bytes;
    }
    return bytes_of(NULL, 0);
}

static const GElf_Phdr *segment_at(const struct mapped_elf *file, unsigned index)
{
    return index < file->segments->len ? &g_array_index(file->segments, GElf_Phdr, index) : NULL;
}

const GElf_Phdr *mapped_elf_segment(const struct mapped_elf *file, uint32_t type)
{
    const GElf_Phdr *segment = NULL;
    for (unsigned i = 0; (segment = segment_at(file, i)) && segment->p_type != type;)
        i++;
    return segment;
}

static const GElf_Phdr *loaded_at(const struct mapped_elf *file, uint64_t elf_addr)
{
    const GElf_Phdr *segment = NULL;
    for (unsigned i = 0; (segment = segment_at(file, i)); i++)
        if (segment->p_type == PT_LOAD && elf_addr - segment->p_vaddr < segment->p_memsz)
            break;
    return segment;
}

struct bytes mapped_elf_image(const struct mapped_elf *file, uint64_t elf_addr)
{
    const GElf_Phdr *segment = file ? loaded_at(file, elf_addr) : NULL;
    uint64_t skipped = segment ? elf_addr - segment->p_vaddr : 0;
    if (!segment || skipped >= segment->p_filesz)
        return bytes_of(NULL, 0);
    return file_part(file, segment->p_offset + skipped, segment->p_filesz - skipped);
}

bool mapped_elf_code_bounds(const struct mapped_elf *file, uint64_t elf_addr, uint64_t *start,
                            uint64_t *end)
{
    for (struct elf_section section = {0}; mapped_elf_next_section(file, &section);) {
        const GElf_Shdr *header = &section.header;
        if (header->sh_flags & SHF_EXECINSTR && elf_addr - header->sh_addr < header->sh_size) {
            *start = header->sh_addr;
            *end = header->sh_addr + header->sh_size;
            return true;
        }
    }
    const GElf_Phdr *segment = loaded_at(file, elf_addr);
    if (!segment || !(segment->p_flags & PF_X) || file->header.e_shnum)
        return false;
    *start = segment->p_vaddr;
    *end = segment->p_vaddr + segment->p_memsz;
    return true;
}

// A debug file keeps its segments' addresses but not their offsets. Linkers put each segment at the
// first free offset that agrees with its address modulo its alignment.
uint64_t mapped_elf_address_of_offset(const struct mapped_elf *file, uint64_t file_offset)
{
    bool has_offsets = mapped_elf_has_code(file);
    uint64_t free_offset = 0;
    const GElf_Phdr *segment = NULL;
    for (unsigned i = 0; (segment = segment_at(file, i)); i++) {
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t padding = (segment->p_vaddr - free_offset) % MAX(segment->p_align, 1);
        uint64_t offset = has_offsets ? segment->p_offset : free_offset + padding;
        if (segment->p_flags & PF_X && file_offset - offset < segment->p_memsz)
            return segment->p_vaddr + (file_offset - offset);
        free_offset = offset + segment->p_memsz;
    }
    return UINT64_MAX;
}

static struct bytes find_note(struct bytes notes, const char *owner, uint32_t type)
{
    while (notes.left && !notes.failed) {
        uint32_t owner_size = bytes_u32(&notes), size = bytes_u32(&notes);
        uint32_t found_type = bytes_u32(&notes);
        const uint8_t *found_owner = bytes_take(&notes, (owner_size + UINT64_C(3)) & ~UINT64_C(3));
        const uint8_t *description = bytes_take(&notes, size);
        if (description && found_type == type && owner_size == strlen(owner) + 1 &&
            memcmp(found_owner, owner, owner_size) == 0)
            return bytes_of(description, size);
        bytes_take(&notes, -size & 3);
    }
    return bytes_of(NULL, 0);
}

struct bytes mapped_elf_note(const struct mapped_elf *file, const char *owner, uint32_t type)
{
    struct bytes note = bytes_of(NULL, 0);
    for (struct elf_section section = {0}; !note.left && mapped_elf_next_section(file, &section);)
        if (section.header.sh_type == SHT_NOTE)
            note = find_note(section.bytes, owner, type);
    const GElf_Phdr *segment = NULL;
    for (unsigned i = 0; !note.left && (segment = segment_at(file, i)); i++)
        if (segment->p_type == PT_NOTE)
            note = find_note(file_part(file, segment->p_offset, segment->p_filesz), owner, type);
    return note;
}

bool mapped_elf_has_dwarf(const struct mapped_elf *file)
{
    return mapped_elf_section(file, ".debug_info", NULL).left ||
           mapped_elf_section(file, ".zdebug_info", NULL).left;
}

bool mapped_elf_has_code(const struct mapped_elf *file)
{
    for (struct elf_section section = {0}; mapped_elf_next_section(file, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR)
            return section.header.sh_type != SHT_NOBITS;
    return !file->header.e_shnum;
}

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {.size = MIN(size, BUILD_ID_MAX)};
    if (size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}
