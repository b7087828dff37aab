#include "views/asm_decode.h"

#include <capstone/capstone.h>

#include "base/bytes.h"
#include "host/library.h"

#define CAPSTONE_FUNCTIONS(X) \
    X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter) X(cs_insn_group)
DEFINE_LIBRARY(capstone, "libcapstone.so." G_STRINGIFY(CS_API_MAJOR), CAPSTONE_FUNCTIONS)

static uint64_t target_of(csh handle, cs_arch architecture, const cs_insn *decoded)
{
    if (!capstone.cs_insn_group(handle, decoded, CS_GRP_JUMP) &&
        !capstone.cs_insn_group(handle, decoded, CS_GRP_CALL) &&
        !capstone.cs_insn_group(handle, decoded, CS_GRP_BRANCH_RELATIVE))
        return 0;
    if (architecture == CS_ARCH_ARM64) {
        const cs_arm64 *arm = &decoded->detail->arm64;
        const cs_arm64_op *last = &arm->operands[MAX(arm->op_count, 1) - 1];
        return arm->op_count && last->type == ARM64_OP_IMM ? (uint64_t)last->imm : 0;
    }
    const cs_x86_op *operand = decoded->detail->x86.operands;
    if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
        return decoded->address + decoded->size + (uint64_t)operand->mem.disp;
    return operand->type == X86_OP_IMM ? (uint64_t)operand->imm : 0;
}

// Capstone lacks newer vector instructions. Their length follows from their encoding alone, so
// those after them can still be read. 1 for anything else.
static size_t x86_unknown_size(struct bytes code)
{
    size_t room = code.left;
    uint8_t escape = bytes_u8(&code), first = bytes_u8(&code);
    if (escape != 0x62 && escape != 0xc4 && escape != 0xc5)
        return 1;
    unsigned map = escape == 0xc5 ? 1 : first & 7;
    bytes_take(&code, escape == 0x62 ? 2 : escape == 0xc4);
    uint8_t opcode = bytes_u8(&code), modrm = bytes_u8(&code);
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode != 3 && base == 4)
        base = bytes_u8(&code) & 7;
    bytes_take(&code, mode == 2 || (mode == 0 && base == 5) ? 4 : mode == 1);
    bytes_take(&code, map == 3 || (map == 1 && (opcode >> 2 == 0x1c || opcode == 0xc2 ||
                                                (opcode >= 0xc4 && opcode <= 0xc6))));
    return code.failed ? 1 : room - code.left;
}

static struct instruction unknown_instruction(cs_arch architecture, struct bytes code,
                                              uint64_t address)
{
    size_t size = architecture == CS_ARCH_X86 ? x86_unknown_size(code) : MIN(code.left, 4);
    GString *text = g_string_new(".byte");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%s 0x%02x", i ? "," : "", code.at[i]);
    return (struct instruction){address, 0, size, g_string_free(text, false)};
}

static void instruction_clear(void *instruction)
{
    g_free(((struct instruction *)instruction)->text);
}

struct error *asm_decode(const char *architecture, const Result__Code *code, GArray **instructions)
{
    TRY(capstone_load());
    bool is_x86 = strcmp(architecture, "x86_64") == 0;
    cs_arch kind = is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64;
    csh handle = 0;
    if ((!is_x86 && strcmp(architecture, "aarch64") != 0) ||
        capstone.cs_open(kind, is_x86 ? CS_MODE_64 : CS_MODE_ARM, &handle) != CS_ERR_OK)
        return error_new(CODE_NOT_RECORDED, "use --view source",
                         "code for '%s' cannot be disassembled, only for x86_64 and aarch64",
                         architecture);
    capstone.cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *decoded = capstone.cs_malloc(handle);
    *instructions = g_array_new(false, false, sizeof(struct instruction));
    g_array_set_clear_func(*instructions, instruction_clear);
    for (struct bytes rest = bytes_of(code->bytes.data, code->bytes.len); rest.left;) {
        uint64_t address = code->address + (code->bytes.len - rest.left);
        struct bytes cursor = rest;
        struct instruction instruction;
        if (capstone.cs_disasm_iter(handle, &cursor.at, &cursor.left, &(uint64_t){address},
                                    decoded))
            instruction = (struct instruction){
                address, target_of(handle, kind, decoded), decoded->size,
                g_strchomp(g_strdup_printf("%s %s", decoded->mnemonic, decoded->op_str))};
        else
            instruction = unknown_instruction(kind, rest, address);
        g_array_append_val(*instructions, instruction);
        bytes_take(&rest, instruction.size);
    }
    capstone.cs_free(decoded, 1);
    capstone.cs_close(&handle);
    return NULL;
}
