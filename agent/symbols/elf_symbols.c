#include "symbols/elf_symbols.h"

static void add_symbol(const GElf_Sym *entry, const char *name, GArray *symbols)
{
    struct symbol symbol = {name, entry->st_value, entry->st_size, GELF_ST_TYPE(entry->st_info),
                            GELF_ST_BIND(entry->st_info)};
    bool is_placed = entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
    // Each file's local symbols follow its name.
    const struct symbol *last =
        symbols->len ? &g_array_index(symbols, struct symbol, symbols->len - 1) : NULL;
    if (symbol.binding == STB_LOCAL && last)
        symbol.source = last->type == STT_FILE ? last->name : last->source;
    // Names that start with $ or .L mark kinds of bytes and an assembler's own labels.
    if (name && *name && *name != '$' && !g_str_has_prefix(name, ".L") &&
        (is_placed || symbol.type == STT_FILE))
        g_array_append_val(symbols, symbol);
}

static uint64_t dynamic_value(const struct mapped_elf *file, int64_t tag)
{
    const GElf_Phdr *segment = mapped_elf_segment(file, PT_DYNAMIC);
    struct bytes entries = mapped_elf_image(segment ? file : NULL, segment ? segment->p_vaddr : 0);
    for (int64_t found = 0; (found = (int64_t)bytes_u64(&entries)) != DT_NULL;) {
        uint64_t value = bytes_u64(&entries);
        if (found == tag)
            return value;
    }
    return 0;
}

// Only the hash tables say how many dynamic symbols there are.
static uint64_t dynamic_symbol_count(const struct mapped_elf *file)
{
    uint64_t address = dynamic_value(file, DT_GNU_HASH);
    struct bytes table = mapped_elf_image(file, address ?: dynamic_value(file, DT_HASH));
    uint32_t buckets = bytes_u32(&table), count = bytes_u32(&table);
    if (!address)
        return count;
    uint32_t filter_words = bytes_u32(&table), last_chain = 0;
    bytes_u32(&table);
    bytes_take_array(&table, filter_words, sizeof(uint64_t));
    for (uint32_t i = 0; i < buckets && !table.failed; i++) {
        uint32_t chain = bytes_u32(&table);
        last_chain = MAX(last_chain, chain);
    }
    if (last_chain < count)
        return count;
    bytes_take_array(&table, last_chain - count, sizeof(uint32_t));
    while (!(bytes_u32(&table) & 1) && !table.failed)
        last_chain++;
    return last_chain + UINT64_C(1);
}

// For a file whose section headers were removed.
static bool read_dynamic_segment(const struct mapped_elf *file, GArray *symbols)
{
    uint64_t address = dynamic_value(file, DT_SYMTAB);
    if (!address || file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    struct bytes table = mapped_elf_image(file, address);
    struct bytes names = mapped_elf_image(file, dynamic_value(file, DT_STRTAB));
    GElf_Sym entry;
    for (uint64_t left = dynamic_symbol_count(file); left && table.left >= sizeof entry; left--) {
        memcpy(&entry, bytes_take(&table, sizeof entry), sizeof entry);
        struct bytes name = names;
        bytes_take(&name, entry.st_name);
        add_symbol(&entry, bytes_string(&name), symbols);
    }
    return true;
}

bool elf_symbols_read(const struct mapped_elf *file, uint32_t table_type, GArray *symbols)
{
    for (struct elf_section section = {0}; file && mapped_elf_next_section(file, &section);) {
        if (section.header.sh_type != table_type)
            continue;
        Elf_Data *table = elf_getdata(section.handle, NULL);
        GElf_Sym entry;
        for (int i = 0; gelf_getsym(table, i, &entry); i++)
            add_symbol(&entry, elf_strptr(file->elf, section.header.sh_link, entry.st_name),
                       symbols);
        return table != NULL;
    }
    return file && table_type == SHT_DYNSYM && !file->header.e_shnum &&
           read_dynamic_segment(file, symbols);
}
