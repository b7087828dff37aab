#include "unwind/instruction.h"

enum { X16 = 16, X17 = 17, X29 = 29, X30 = 30, SP = 31 };

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static enum tracked_register tracked(unsigned number)
{
    if (number == SP)
        return TRACKED_SP;
    return number == X29 ? TRACKED_FP : TRACKED_LINK;
}

static void assign(struct instruction *out, int kind, unsigned subject, unsigned base,
                   int64_t offset)
{
    // As what is loaded or stored, number 31 is the zero register.
    bool is_transfer = kind == EFFECT_LOAD || kind == EFFECT_STORE;
    if (subject < X29 || (is_transfer && subject == SP) || (kind == EFFECT_STORE && base < X29))
        return;
    instruction_add(out, base >= X29 ? kind : EFFECT_CLOBBER, tracked(subject), tracked(base),
                    offset);
}

static bool describe_flow(uint32_t word, struct instruction *out)
{
    if ((word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000) { // bl, blr
        out->flow = FLOW_CALL;
        assign(out, EFFECT_CLOBBER, X30, 0, 0);
    } else if ((word & 0xfc000000) == 0x14000000) { // b
        out->flow = FLOW_JUMP;
        out->target = signed_field(word, 0, 26) * 4;
    } else if ((word & 0xff000000) == 0x54000000 ||
               (word & 0x7e000000) == 0x34000000) { // b.cond, cbz
        out->flow = FLOW_BRANCH;
        out->target = signed_field(word, 5, 19) * 4;
    } else if ((word & 0x7e000000) == 0x36000000) { // tbz
        out->flow = FLOW_BRANCH;
        out->target = signed_field(word, 5, 14) * 4;
    } else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) { // ret, retaa
        out->flow = FLOW_RETURN;
    } else if ((word & 0xfe000000) ==
               0xd6000000) { // br, which stubs and tail calls use with these two
        unsigned target = field(word, 5, 5);
        out->flow = target == X16 || target == X17 ? FLOW_RETURN : FLOW_UNKNOWN;
    } else if (word >> 16 == 0 || (word & 0xffe00000) == 0xd4200000) { // udf, brk
        out->flow = FLOW_UNKNOWN;
    }
    return out->flow != FLOW_NEXT;
}

// `indexing` is 1 for an offset added after the access, 3 for one added before, else kept apart.
static void transfer(uint32_t word, bool is_pair, int64_t offset, unsigned indexing,
                     struct instruction *out)
{
    unsigned base = field(word, 5, 5);
    int kind = field(word, 22, 1) ? EFFECT_LOAD : EFFECT_STORE;
    int64_t at = indexing == 1 ? 0 : offset;
    bool is_whole_integer =
        field(word, 31, 1) && !field(word, 26, 1) && field(word, 30, 1) != is_pair;
    if (is_whole_integer && is_pair)
        assign(out, kind, field(word, 10, 5), base, at + 8);
    if (is_whole_integer)
        assign(out, kind, field(word, 0, 5), base, at);
    if (indexing & 1)
        assign(out, EFFECT_SET, base, base, offset);
}

static void describe_effects(uint32_t word, struct instruction *out)
{
    if ((word & 0xbf800000) == 0x91000000) { // add and sub, of an immediate
        int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        assign(out, EFFECT_SET, field(word, 0, 5), field(word, 5, 5),
               field(word, 30, 1) ? -amount : amount);
    } else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000) {
        assign(out, EFFECT_CLOBBER, field(word, 0, 5), 0, 0); // the same of a register, and `and`
    } else if ((word & 0x3a000000) == 0x28000000) {           // ldp, stp
        int64_t size = field(word, 26, 1) ? 4 << field(word, 30, 2) : 4 << field(word, 31, 1);
        transfer(word, true, signed_field(word, 15, 7) * size, field(word, 23, 2), out);
    } else if ((word & 0x3b200000) == 0x38000000) { // ldr and str, with a signed offset
        transfer(word, false, signed_field(word, 12, 9), field(word, 10, 2), out);
    } else if ((word & 0xff800000) == 0xf9000000) { // the same, with a scaled one
        transfer(word, false, (int64_t)field(word, 10, 12) * 8, 0, out);
    }
}

struct instruction instruction_decode_aarch64(struct bytes code)
{
    uint32_t word = bytes_u32(&code);
    struct instruction out = {.length = sizeof word};
    if (!describe_flow(word, &out))
        describe_effects(word, &out);
    return out;
}
