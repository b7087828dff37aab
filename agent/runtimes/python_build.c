#include "runtimes/python_build.h"

#include "binary/elf_headers.h"

// Py_Version holds the minor version in its third byte. From 3.13 on, _PyRuntime tells whether the
// build is free-threaded, which lays out every object differently.
enum { MINOR_VERSION_BYTE = 2, FREE_THREADED_OFFSET = 16, MAX_SYMBOL_BYTES = 64 << 20 };

// From offsetof() on each version's internal headers, which hold still within a minor version.
static const struct python_layout layouts[] = {
    {.minor_version = 11,
     .runtime_main_interpreter = 48,
     .interpreter_threads = 16,
     .thread_next = 8,
     .thread_id = 152,
     .thread_frame = 56,
     .cframe_frame = 8,
     .cframe_previous = 16,
     .frame_code = 32,
     .frame_previous = 48,
     .frame_instruction = 56,
     .frame_mark = 68,
     .code_first_line = 72,
     .code_file = 112,
     .code_name = 128,
     .code_line_table = 136,
     .code_instructions = 184,
     .ascii_text = 48,
     .compact_text = 72},
    {.minor_version = 12,
     .runtime_main_interpreter = 48,
     .interpreter_threads = 72,
     .thread_next = 8,
     .thread_id = 136,
     .thread_frame = 56,
     .cframe_frame = 0,
     .frame_code = 0,
     .frame_previous = 8,
     .frame_instruction = 56,
     .frame_mark = 70,
     .code_first_line = 68,
     .code_file = 112,
     .code_name = 128,
     .code_line_table = 136,
     .code_instructions = 192,
     .ascii_text = 40,
     .compact_text = 56},
    {.minor_version = 13,
     .runtime_main_interpreter = 640,
     .interpreter_threads = 7344,
     .thread_next = 8,
     .thread_id = 152,
     .thread_frame = 72,
     .frame_code = 0,
     .frame_previous = 8,
     .frame_instruction = 56,
     .frame_mark = 70,
     .code_first_line = 68,
     .code_file = 112,
     .code_name = 128,
     .code_line_table = 136,
     .code_instructions = 200,
     .ascii_text = 40,
     .compact_text = 56},
};

// 0 unless the file defines and exports it.
static uint64_t exported_address(Elf *elf, const char *name)
{
    GElf_Shdr header, names;
    Elf_Scn *section = elf_headers_section(elf, ".dynsym", &header);
    if (!section || !gelf_getshdr(elf_getscn(elf, header.sh_link), &names) ||
        MAX(header.sh_size, names.sh_size) > MAX_SYMBOL_BYTES || names.sh_flags & SHF_COMPRESSED)
        return 0;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
            return symbol.st_value;
    }
    return 0;
}

static uint8_t byte_at(const struct binary *binary, uint64_t elf_addr)
{
    uint8_t byte = 0;
    binary_read(binary, elf_addr, &byte, sizeof byte);
    return byte;
}

struct python_build python_build_of(const struct binary *binary)
{
    g_autoptr(Elf) elf = elf_headers_open(binary_fd(binary));
    GElf_Shdr header;
    if (!elf_headers_section(elf, ".PyRuntime", &header)) {
        bool is_older =
            g_str_has_prefix(binary->name, "python") || g_str_has_prefix(binary->name, "libpython");
        return (struct python_build){is_older ? PYTHON_UNSUPPORTED : PYTHON_ABSENT};
    }
    struct python_process found = {.runtime_addr = exported_address(elf, "_PyRuntime"),
                                   .code_type_addr = exported_address(elf, "PyCode_Type")};
    uint64_t version_addr = exported_address(elf, "Py_Version");
    unsigned minor = version_addr ? byte_at(binary, version_addr + MINOR_VERSION_BYTE) : 0;
    bool is_readable = found.runtime_addr && found.code_type_addr &&
                       binary->architecture == ARCHITECTURE_NATIVE &&
                       (minor < 13 || !byte_at(binary, found.runtime_addr + FREE_THREADED_OFFSET));
    for (size_t i = 0; is_readable && i < G_N_ELEMENTS(layouts); i++) {
        found.layout = layouts[i];
        if (layouts[i].minor_version == minor)
            return (struct python_build){PYTHON_SUPPORTED, found};
    }
    return (struct python_build){PYTHON_UNSUPPORTED};
}

struct python_process python_build_locate(const struct python_build *build,
                                          const struct process *process,
                                          const struct mapping *mapping)
{
    struct python_process located = build->process;
    located.runtime_addr += mapping->bias;
    located.code_type_addr += mapping->bias;
    if (!process->executable || process->executable == mapping->binary)
        return located;

    // An executable that uses a library's variable takes it over, by a copy relocation.
    g_autoptr(Elf) elf = elf_headers_open(binary_fd(process->executable));
    uint64_t copy = exported_address(elf, "PyCode_Type");
    for (unsigned i = 0; copy && i < process->mappings->len; i++) {
        const struct mapping *each = &g_array_index(process->mappings, struct mapping, i);
        if (each->binary == process->executable)
            located.code_type_addr = copy + each->bias;
    }
    return located;
}
