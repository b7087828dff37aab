#include "binary/elf_headers.h"

#include <string.h>
#include <unistd.h>

enum { MAX_NOTE_BYTES = 64 * 1024, MAX_PROGRAM_HEADERS = 1024, MAX_SECTION_NAME_BYTES = 16 << 20 };

// libelf allocates for every section at once, and extended numbering lets a sparse file claim
// billions. Only object files have a use for it.
static bool claims_too_many_sections(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header = {0};
    uint64_t count = 0;
    if (pread(fd, &header, sizeof header, 0) <= 0)
        return false;
    if (header.wide.e_ident[EI_CLASS] != ELFCLASS64)
        return header.narrow.e_shoff && !header.narrow.e_shnum;
    return header.wide.e_shoff && !header.wide.e_shnum &&
           pread(fd, &count, sizeof count,
                 (off_t)(header.wide.e_shoff + offsetof(Elf64_Shdr, sh_size))) > 0 &&
           count > UINT16_MAX;
}

// Names that lie outside the file cost nothing: libelf then goes by the program headers.
static bool has_huge_section_names(Elf *elf, int fd)
{
    size_t index = 0;
    GElf_Shdr names;
    return elf_getshdrstrndx(elf, &index) == 0 && gelf_getshdr(elf_getscn(elf, index), &names) &&
           names.sh_type == SHT_STRTAB && names.sh_size <= (uint64_t)lseek(fd, 0, SEEK_END) &&
           (names.sh_size > MAX_SECTION_NAME_BYTES || names.sh_flags & SHF_COMPRESSED);
}

Elf *elf_headers_open(int fd)
{
    if (claims_too_many_sections(fd))
        return NULL;
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    return elf_kind(elf) == ELF_K_ELF && !has_huge_section_names(elf, fd) ? g_steal_pointer(&elf)
                                                                          : NULL;
}

Elf_Scn *elf_headers_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

static void read_notes(Elf *elf, uint64_t file_offset, uint64_t size, uint64_t alignment,
                       struct elf_summary *summary)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)file_offset, MIN(size, MAX_NOTE_BYTES),
                                          alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name = 0, value = 0;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
        const char *bytes = data->d_buf;
        if (note.n_namesz != 4)
            continue;
        summary->is_go |= memcmp(bytes + name, "Go\0", 4) == 0;
        if (note.n_type == NT_GNU_BUILD_ID && memcmp(bytes + name, "GNU", 4) == 0 &&
            note.n_descsz <= BUILD_ID_MAX && !summary->build_id.size) {
            summary->build_id.size = note.n_descsz;
            memcpy(summary->build_id.bytes, bytes + value, note.n_descsz);
        }
    }
}

static enum architecture architecture_of(const GElf_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return ARCHITECTURE_UNSUPPORTED;
    if (header->e_machine == EM_X86_64)
        return ARCHITECTURE_X86_64;
    return header->e_machine == EM_AARCH64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_UNSUPPORTED;
}

bool elf_headers_summarise(int fd, struct elf_summary *summary)
{
    g_autoptr(Elf) elf = elf_headers_open(fd);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_phnum > MAX_PROGRAM_HEADERS)
        return false;
    *summary = (struct elf_summary){
        .architecture = architecture_of(&header),
        .entry_elf_addr = header.e_entry,
        .segments = g_array_new(false, false, sizeof(struct elf_segment)),
    };
    GElf_Phdr part;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &part); i++) {
        struct elf_segment segment = {part.p_vaddr, part.p_offset, part.p_filesz,
                                      part.p_flags & PF_X};
        if (part.p_type == PT_LOAD)
            g_array_append_val(summary->segments, segment);
        else if (part.p_type == PT_NOTE)
            read_notes(elf, part.p_offset, part.p_filesz, part.p_align, summary);
    }
    // Go's linker leaves the build id out of the note segment.
    GElf_Shdr section;
    if (!summary->build_id.size && elf_headers_section(elf, ".note.gnu.build-id", &section))
        read_notes(elf, section.sh_offset, section.sh_size, section.sh_addralign, summary);
    summary->is_go = summary->is_go || elf_headers_section(elf, ".go.buildinfo", &section);
    return true;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    // Older perf.data files pad every build id to 20 bytes with zeros.
    for (unsigned i = 0; i < MAX(a->size, b->size); i++) {
        if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
            return false;
    }
    return !a->size == !b->size;
}

char *build_id_text(const struct build_id *build_id)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < build_id->size; i++)
        g_string_append_printf(text, "%02x", build_id->bytes[i]);
    return g_string_free(text, false);
}
