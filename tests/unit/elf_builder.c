#include "elf_builder.h"

#define MOST_SECTIONS 14

struct head {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[MOST_SECTIONS + 2];
    char names[MOST_SECTIONS + 1][32];
};

struct mapped_elf *elf_build(uint16_t machine, const struct built_section *sections)
{
    size_t count = 0;
    while (sections[count].name)
        count++;
    size_t size = (count + 1) * BUILT_SECTION_SPACING;
    struct head *head = g_malloc0(size);
    head->header = (Elf64_Ehdr){.e_ident = ELFMAG "\2\1\1",
                                .e_type = ET_DYN,
                                .e_machine = machine,
                                .e_phoff = offsetof(struct head, segment),
                                .e_phentsize = sizeof(Elf64_Phdr),
                                .e_phnum = 1,
                                .e_shoff = offsetof(struct head, sections),
                                .e_shentsize = sizeof(Elf64_Shdr),
                                .e_shnum = count + 2,
                                .e_shstrndx = count + 1};
    head->segment = (Elf64_Phdr){PT_LOAD, PF_R | PF_X, .p_filesz = size, .p_memsz = size};
    for (size_t number = 1; number <= count; number++) {
        const struct built_section *section = &sections[number - 1];
        bool is_code = g_str_equal(section->name, ".text") || g_str_equal(section->name, ".plt");
        size_t offset = number * BUILT_SECTION_SPACING,
               length = MIN(section->size, BUILT_SECTION_SPACING);
        g_strlcpy(head->names[number], section->name, sizeof *head->names);
        head->sections[number] = (Elf64_Shdr){number * sizeof *head->names,
                                              section->type,
                                              SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0),
                                              offset,
                                              offset,
                                              length,
                                              section->link};
        if (section->data)
            memcpy((char *)head + offset, section->data, length);
    }
    head->sections[count + 1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                             .sh_offset = offsetof(struct head, names),
                                             .sh_size = sizeof head->names};
    return mapped_elf_from_bytes(g_bytes_new_take(head, size));
}
