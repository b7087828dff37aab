// The first byte says which table of a binary the rest is.
#include "../unit/elf_builder.h"
#include "base/cleanup.h"
#include "symbols/dwarf_package.h"
#include "symbols/kernel.h"
#include "symbols/line_table.h"
#include "symbols/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(const struct mapped_elf *file)
{
    struct go_table *go = go_table_read(file);
    struct symtab *symtab =
        symtab_create(&(struct symtab_inputs){file, .go = go, .module_name = "app"});
    for (uint64_t address = BUILT_SECTION_SPACING; address < BUILT_SECTION_SPACING + 64;
         address += 7) {
        g_assert(symtab_function(symtab, address)->names.name);
        g_free(symtab_variable(symtab, address));
        struct go_frame frames[GO_DEEPEST_CHAIN];
        size_t depth = go ? go_table_chain(go, address, frames) : 0;
        g_assert(!depth || !frames[depth - 1].name);
    }
    fd_clear(&(int){dwarf_package_extract(file, 1)});
    symtab_destroy(symtab);
    go_table_destroy(go);
}

static void read_lines(struct bytes bytes)
{
    line_table_checksum(bytes, 1, (uint8_t[MD5_SIZE]){0});
    struct line_table *table = line_table_read(bytes, 0);
    const struct line_row *row = line_table_find(table, 4, 1);
    g_assert(!row || row->address <= 4);
    line_table_destroy(table);
}

static void read_text(const uint8_t *data, size_t size)
{
    char *text = g_strndup((const char *)data, size);
    struct demangled names = demangle(text);
    g_assert(!*text || *names.full_name || symbol_is_mangled(text));
    demangled_clear(&names);
    struct kernel_symbols *symbols = kernel_symbols_parse(text);
    kernel_symbols_find(symbols, 0x100, &(struct kernel_symbol){0});
    kernel_symbols_destroy(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct built_section kinds[] = {
        {".eh_frame", SHT_PROGBITS},
        {".gopclntab", SHT_PROGBITS},
        {".plt", SHT_PROGBITS},
        {".note", SHT_NOTE},
        {".symtab", SHT_SYMTAB},
        {".rela.plt", SHT_RELA},
        {".debug_cu_index", SHT_PROGBITS},
    };
    if (size < 2)
        return 0;
    size_t kind = data[0] % (G_N_ELEMENTS(kinds) + 3);
    struct bytes rest = bytes_of(data + 1, size - 1);
    AUTO_MAPPED_ELF file = NULL;
    if (kind < G_N_ELEMENTS(kinds))
        file = elf_build(
            data[0] & 0x80 ? EM_AARCH64 : EM_X86_64,
            (struct built_section[]){{".text", SHT_PROGBITS, rest.at, rest.left},
                                     {kinds[kind].name, kinds[kind].type, rest.at, rest.left, 3},
                                     {".go.buildinfo", SHT_STRTAB, rest.at, rest.left},
                                     {0}});
    else if (kind == G_N_ELEMENTS(kinds))
        file = mapped_elf_from_bytes(g_bytes_new(rest.at, rest.left));
    else if (kind == G_N_ELEMENTS(kinds) + 1)
        read_lines(rest);
    else
        read_text(rest.at, rest.left);
    if (file)
        look_up(file);
    return 0;
}
