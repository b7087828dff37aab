// The layouts are those of pcHeader and _func in Go's runtime package.
#include "unwind/go_frames.h"

#include "binary/go_values.h"
#include "process/registers.h"

enum { MAX_FUNCTIONS = 4 << 20, TEXT_PADDING = 64, WORD = sizeof(uint64_t) };
enum { IS_TOP_FRAME = 1, WRITES_SP = 2 };

struct header {
    uint32_t magic;
    uint8_t unused[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, values, functions;
};

struct index_entry {
    uint32_t start, record;
};

struct record {
    uint32_t start, name, arguments, defer_return, frame_sizes, others[4];
    uint8_t tail[8]; // Go 1.20 put a line number before the function's id and flags
};

struct go_frames {
    const struct binary *binary;
    uint64_t table_addr;
    struct header header;
    struct index_entry index[]; // with one more, for the end of the last function
};

struct go_frames *go_frames_read(const struct binary *binary, Elf *elf)
{
    GElf_Shdr table, text;
    struct header header;
    if ((!elf_headers_section(elf, ".gopclntab", &table) &&
         !elf_headers_section(elf, ".data.rel.ro.gopclntab", &table)) ||
        !elf_headers_section(elf, ".text", &text) ||
        binary_read(binary, table.sh_addr, &header, sizeof header) != sizeof header ||
        (header.magic != GO_MAGIC_1_18 && header.magic != GO_MAGIC_1_20) ||
        header.function_count > MAX_FUNCTIONS)
        return NULL;
    size_t size = (header.function_count + 1) * sizeof(struct index_entry);
    g_autofree struct go_frames *frames = g_malloc(sizeof *frames + size);
    *frames = (struct go_frames){binary, table.sh_addr, header};
    if (binary_read(binary, table.sh_addr + header.functions, frames->index, size) != size)
        return NULL;
    // Left for the loader to fill in, it is the start of the section if that holds only Go's code.
    if (!header.text_start &&
        text.sh_size - frames->index[header.function_count].start >= TEXT_PADDING)
        return NULL;
    frames->header.text_start = header.text_start ?: text.sh_addr;
    return g_steal_pointer(&frames);
}

void go_frames_destroy(struct go_frames *frames)
{
    g_free(frames);
}

static size_t read_table(const struct go_frames *frames, uint64_t offset, void *buffer, size_t size)
{
    return binary_read(frames->binary, frames->table_addr + offset, buffer, size);
}

static int compare_offset(const void *key, const void *element)
{
    uint64_t offset = *(const uint64_t *)key;
    const struct index_entry *entry = element;
    return offset < entry[0].start ? -1 : offset >= entry[1].start;
}

static struct rule rule_for_size(enum architecture architecture, int32_t size)
{
    struct rule rule = {.kind = RULE_OFFSETS,
                        .cfa_register = register_roles_of(architecture)->stack_pointer};
    if (architecture == ARCHITECTURE_X86_64) {
        rule.cfa_offset = size + WORD;
        rule.return_address_offset = -WORD;
        rule.frame_pointer_offset = size ? -2 * WORD : 0;
    } else {
        rule.cfa_offset = size;
        rule.return_address_offset = -size;
        rule.frame_pointer_offset = size ? -size - WORD : 0;
    }
    return rule;
}

bool go_frames_rule(const struct go_frames *frames, uint64_t elf_addr, struct rule *rule)
{
    const struct header *header = &frames->header;
    uint64_t offset = elf_addr - header->text_start;
    const struct index_entry *entry =
        bsearch(&offset, frames->index, header->function_count, sizeof *entry, compare_offset);
    struct record record;
    if (!entry || read_table(frames, header->functions + entry->record, &record, sizeof record) !=
                      sizeof record)
        return false;
    uint8_t flags = record.tail[header->magic == GO_MAGIC_1_18 ? 1 : 5];
    char name[32] = "";
    if (flags & (IS_TOP_FRAME | WRITES_SP))
        read_table(frames, header->names + record.name, name, sizeof name - 1);

    // The scheduler runs below these two for no goroutine in particular.
    bool is_root = g_str_equal(name, "runtime.mcall") || g_str_equal(name, "runtime.morestack") ||
                   (flags & IS_TOP_FRAME && !g_str_equal(name, "runtime.sigtramp"));
    *rule = (struct rule){.kind = is_root ? RULE_ROOT : RULE_NONE};
    if (is_root || flags & WRITES_SP || !record.frame_sizes)
        return true;
    uint8_t sizes[1024];
    struct bytes pairs = bytes_of(
        sizes, read_table(frames, header->values + record.frame_sizes, sizes, sizeof sizes));
    uint32_t size = go_value_at(pairs, header->instruction_size, offset - entry->start);
    if (size < INT32_MAX / 2)
        *rule = rule_for_size(frames->binary->architecture, (int32_t)size);
    return true;
}
