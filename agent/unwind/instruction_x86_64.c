#include "unwind/instruction.h"

enum { RSP = 4, RBP = 5, NO_REGISTER = -1, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

// What follows each opcode, after the opcode maps of Intel's manual: `.` nothing; an immediate of
// `b` one, `w` two, `z` two or four, `v` up to eight, or `o` eight bytes; `m` a ModRM byte, and
// with it `B` one or `Z` two or four; `x` is not an instruction that we follow.
// clang-format off
static const char plain_operands[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxbxx" "mmmmxxx.mmmmmmmm" "bbbbbbbbzzxb...." "xxxxx.mm......mm";
static const char escaped_operands[] =
    "mmmmx.xxxxxxxm.B" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
// clang-format on

struct parts {
    enum map map;
    uint8_t opcode, rex;
    bool is_narrow, is_vector;
    // From the ModRM byte. `base` is the operand itself if `is_direct`, and is NO_REGISTER for an
    // address that is more than one register and a displacement.
    int reg, base;
    bool is_direct, is_pc_relative;
    int64_t displacement, immediate;
};

static int64_t read_signed(struct bytes *code, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;
    return size ? (int64_t)(bytes_unsigned(code, size) << unused_bits) >> unused_bits : 0;
}

static void read_opcode(struct bytes *code, struct parts *parts)
{
    uint8_t byte = bytes_u8(code);
    for (; byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte);
         byte = bytes_u8(code))
        parts->is_narrow |= byte == 0x66;
    if ((byte & 0xf0) == 0x40) {
        parts->rex = byte;
        byte = bytes_u8(code);
    }
    if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) {
        uint64_t payload = bytes_unsigned(code, byte == 0xc5 ? 1 : 2 + (byte == 0x62));
        parts->map = byte == 0xc5 ? MAP_0F : payload & 7;
        parts->is_vector = true;
        byte = bytes_u8(code);
    } else if (byte == 0x0f) {
        parts->map = MAP_0F;
        byte = bytes_u8(code);
        if (byte == 0x38 || byte == 0x3a) {
            parts->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
            byte = bytes_u8(code);
        }
    }
    parts->opcode = byte;
}

static void read_modrm(struct bytes *code, struct parts *parts)
{
    uint8_t modrm = bytes_u8(code);
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool is_indexed = false;
    parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
    parts->is_direct = mode == 3;
    parts->is_pc_relative = mode == 0 && base == RBP;
    if (!parts->is_direct && base == RSP) {
        uint8_t sib = bytes_u8(code);
        is_indexed = (sib >> 3 & 7) != RSP || parts->rex & REX_X;
        base = sib & 7;
    }
    bool is_absolute = mode == 0 && base == RBP;
    parts->displacement = read_signed(code, mode == 2 || is_absolute ? 4 : mode == 1);
    parts->base =
        is_indexed || is_absolute ? NO_REGISTER : (int)base | (parts->rex & REX_B ? 8 : 0);
}

static char operands_of(const struct parts *parts)
{
    if (parts->map == MAP_PLAIN && !parts->is_vector)
        return plain_operands[parts->opcode];
    if (parts->map == MAP_0F)
        return escaped_operands[parts->opcode];
    return parts->map == MAP_0F3A ? 'B' : 'm';
}

static bool read_operands(struct bytes *code, struct parts *parts)
{
    char operands = operands_of(parts);
    if (strchr("mBZ", operands))
        read_modrm(code, parts);
    // Of this group, only `test` has an immediate.
    if (parts->map == MAP_PLAIN && (parts->opcode & 0xfe) == 0xf6 && (parts->reg & 7) < 2)
        operands = parts->opcode & 1 ? 'Z' : 'B';
    unsigned size = strchr("bB", operands) ? 1 : 0;
    if (operands == 'o' || (operands == 'v' && parts->rex & REX_W))
        size = 8;
    else if (strchr("zZvw", operands))
        size = operands == 'w' || (parts->is_narrow && !(parts->rex & REX_W)) ? 2 : 4;
    parts->immediate = read_signed(code, size);
    return operands != 'x' && !code->failed;
}

static bool is_tracked(int number)
{
    return number == RSP || number == RBP;
}

static enum tracked_register tracked(int number)
{
    return number == RSP ? TRACKED_SP : TRACKED_FP;
}

static void assign(struct instruction *out, int kind, int subject, int base, int64_t offset)
{
    if (is_tracked(subject) && (is_tracked(base) || kind != EFFECT_STORE))
        instruction_add(out, is_tracked(base) ? kind : EFFECT_CLOBBER, tracked(subject),
                        tracked(base), offset);
}

static void push(struct instruction *out, int number)
{
    assign(out, EFFECT_STORE, number == RBP ? RBP : NO_REGISTER, RSP, -8);
    assign(out, EFFECT_SET, RSP, RSP, -8);
}

static void pop(struct instruction *out, int number)
{
    assign(out, EFFECT_LOAD, number, RSP, 0);
    assign(out, EFFECT_SET, RSP, RSP, 8);
}

static void leave_function(struct instruction *out)
{
    instruction_add(out, EFFECT_LOAD, TRACKED_LINK, TRACKED_SP, 0);
    pop(out, NO_REGISTER);
    out->flow = FLOW_RETURN;
}

// A function that calls has a frame of its own. Spoiling the word at its stack pointer exposes the
// path that runs past a call that never returns, and on into the next function.
static void call(struct instruction *out)
{
    instruction_add(out, EFFECT_CLOBBER, TRACKED_LINK, TRACKED_SP, 0);
    instruction_add(out, EFFECT_STORE, TRACKED_LINK, TRACKED_SP, 0);
    out->flow = FLOW_CALL;
}

static void describe_group_five(const struct parts *parts, struct instruction *out)
{
    int operation = parts->reg & 7;
    if (operation == 2)
        call(out);
    else if (operation == 4 && parts->is_pc_relative)
        leave_function(out);
    else if (operation == 6)
        push(out, NO_REGISTER);
    else if (operation >= 3)
        out->flow = FLOW_UNKNOWN;
}

static void describe_arithmetic(const struct parts *parts, struct instruction *out)
{
    enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    int direct = parts->is_direct ? parts->base : NO_REGISTER;
    bool has_immediate = parts->opcode > 0x80;
    int operation = has_immediate ? parts->reg & 7 : parts->opcode >> 3;
    if (has_immediate && (operation == ADD || operation == SUBTRACT))
        assign(out, EFFECT_SET, direct, direct,
               operation == ADD ? parts->immediate : -parts->immediate);
    else if (operation != COMPARE)
        assign(out, EFFECT_CLOBBER, !has_immediate && parts->opcode & 2 ? parts->reg : direct,
               NO_REGISTER, 0);
}

static void describe_plain(const struct parts *parts, struct instruction *out)
{
    int in_opcode = (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
    // clang-format off
    switch (parts->opcode) {
    case 0x01: case 0x03: case 0x21: case 0x23: case 0x29: case 0x2b: case 0x31: case 0x33:
    case 0x81: case 0x83: describe_arithmetic(parts, out); break;
    case 0x50 ... 0x57: push(out, in_opcode); break;
    case 0x58 ... 0x5f: pop(out, in_opcode); break;
    case 0x68: case 0x6a: case 0x9c: push(out, NO_REGISTER); break;
    case 0x8f: case 0x9d: pop(out, NO_REGISTER); break;
    case 0x70 ... 0x7f: case 0xe0 ... 0xe3: out->flow = FLOW_BRANCH; break;
    case 0xe9: case 0xeb: out->flow = FLOW_JUMP; break;
    case 0xe8: call(out); break;
    case 0xc2: case 0xc3: leave_function(out); break;
    case 0xff: describe_group_five(parts, out); break;
    case 0x8d: assign(out, EFFECT_SET, parts->reg, parts->base, parts->displacement); break;
    // clang-format on
    case 0x8b:
        assign(out, parts->is_direct ? EFFECT_SET : EFFECT_LOAD, parts->reg, parts->base,
               parts->displacement);
        break;
    case 0x89:
        if (parts->is_direct)
            assign(out, EFFECT_SET, parts->base, parts->reg, 0);
        else
            assign(out, EFFECT_STORE, parts->reg, parts->base, parts->displacement);
        break;
    case 0xc9:
        assign(out, EFFECT_SET, RSP, RBP, 0);
        pop(out, RBP);
        break;
    default:
        break;
    }
}

struct instruction instruction_decode_x86_64(struct bytes code)
{
    size_t available = code.left;
    struct parts parts = {0};
    read_opcode(&code, &parts);
    if (!read_operands(&code, &parts))
        return (struct instruction){.flow = FLOW_UNKNOWN};
    struct instruction out = {.length = available - code.left};
    out.target = (int64_t)((uint64_t)parts.immediate + out.length);
    if (parts.is_vector)
        return out;
    if (parts.map == MAP_PLAIN)
        describe_plain(&parts, &out);
    else if (parts.map == MAP_0F && (parts.opcode & 0xf0) == 0x80)
        out.flow = FLOW_BRANCH;
    return out;
}
