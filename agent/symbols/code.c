#include "symbols/code.h"

#include <inttypes.h>

struct body {
    struct module *module;
    const struct function *function;
    uint64_t start, bias; // the bias turns an ELF address into a location's
    struct bytes bytes;
    GHashTable *targets;
    GByteArray *answer;
};

static void put_lines(const struct body *code, bool with_lines)
{
    g_autoptr(GByteArray) rows = g_byte_array_new();
    struct chain_encoder encoder = chain_encoder_init(rows);
    const char *last_path = NULL, *path = NULL;
    uint32_t count = 0, last_line = 0, line = 0;
    for (uint32_t offset = 0; with_lines && offset < code->bytes.left; offset++) {
        module_line(code->module, code->start + offset, &path, &line);
        if (path == last_path && line == last_line)
            continue;
        wire_u32(rows, offset);
        chain_put_path(&encoder, last_path = path);
        wire_u32(rows, last_line = line);
        count++;
    }
    chain_encoder_deinit(&encoder);
    wire_u32(code->answer, count);
    g_byte_array_append(code->answer, rows->data, rows->len);
}

static void put_target(const struct body *code, uint64_t target, const char *name)
{
    if (!name || !g_hash_table_add(code->targets, GSIZE_TO_POINTER(target)))
        return;
    wire_u64(code->answer, target + code->bias);
    wire_string(code->answer, name);
}

// Only the start of a function, or a place in another piece of this one, is a believable target.
static void consider_branch(const struct body *code, uint64_t target)
{
    const struct found_files *files = &code->module->files;
    const struct mapped_elf *file = files->binary ?: files->debug;
    uint64_t start = 0, end = 0;
    if (target - code->start < code->bytes.left || !file ||
        !mapped_elf_code_bounds(file, target, &start, &end))
        return;
    const struct function *callee = symtab_function(code->module->symtab, target);
    if (strcmp(callee->names.full_name, code->function->names.full_name) == 0) {
        g_autofree char *name =
            g_strdup_printf("%s+0x%" PRIx64, callee->symbol ?: "", target - callee->start);
        put_target(code, target, name);
    } else if (target == callee->start) {
        put_target(code, target, callee->names.name);
    }
}

// Every byte is tried as an opcode. That needs no disassembler, and a false find is never asked
// for.
static void put_x86_targets(const struct body *code)
{
    const uint8_t *bytes = code->bytes.at;
    for (size_t at = 1; at + sizeof(int32_t) <= code->bytes.left; at++) {
        int32_t distance = 0;
        memcpy(&distance, bytes + at, sizeof distance);
        uint64_t target = code->start + at + sizeof distance + (uint64_t)distance;
        uint8_t last = bytes[at - 1], before = at > 1 ? bytes[at - 2] : 0;
        if (last == 0xe8 || last == 0xe9 || (before == 0x0f && last >> 4 == 8)) {
            consider_branch(code, target);
        } else if (before == 0xff && (last == 0x15 || last == 0x25)) {
            g_autofree char *name = symtab_slot_name(code->module->symtab, target);
            put_target(code, target, name);
        }
    }
}

static void put_aarch64_targets(const struct body *code)
{
    struct bytes words = code->bytes;
    for (uint64_t address = code->start; words.left >= sizeof(uint32_t); address += 4) {
        uint32_t word = bytes_u32(&words);
        if ((word & 0x7c000000) == 0x14000000) // b, bl
            consider_branch(code, address + (uint64_t)((int32_t)(word << 6) >> 4));
        else if ((word & 0xff000010) == 0x54000000 ||
                 (word & 0x7e000000) == 0x34000000) // b.cond, cbz
            consider_branch(code, address + (uint64_t)((int32_t)(word >> 5 << 13) >> 11));
    }
}

void code_put(struct module *module, struct bytes arguments, GByteArray *answer)
{
    uint64_t address = bytes_u64(&arguments);
    bool with_lines = bytes_u8(&arguments);
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    struct body code = {module, .start = module_elf_addr(module, address),
                        .bytes = wire_take_blob(&arguments), .targets = targets, .answer = answer};
    code.bias = address - code.start;
    code.function = symtab_function(module->symtab, code.start);
    if (!code.bytes.left && code.function->end > code.start) {
        code.bytes = mapped_elf_image(module->files.binary, code.start);
        code.bytes.left = MIN(code.bytes.left, MIN(code.function->end - code.start, LARGEST_CODE));
    }
    wire_u64(answer, address);
    wire_blob(answer, code.bytes.at, code.bytes.left);
    put_lines(&code, with_lines);
    const struct mapped_elf *file = module->files.binary ?: module->files.debug;
    if (file && file->header.e_machine == EM_X86_64)
        put_x86_targets(&code);
    if (file && file->header.e_machine == EM_AARCH64)
        put_aarch64_targets(&code);
}
