#include "unwind/cfi.h"

#include <dwarf.h>
#include <glib.h>

#include "process/registers.h"
#include "unwind/tables.h"

enum place { PLACE_UNDEFINED, PLACE_SAME, PLACE_AT_OFFSET, PLACE_IS_CFA, PLACE_OTHER };

struct saved {
    enum place place;
    int32_t offset;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Op room[3];
};

static void find_saved(Dwarf_Frame *frame, int number, struct saved *saved)
{
    *saved = (struct saved){.place = PLACE_OTHER};
    if (dwarf_frame_register(frame, number, saved->room, &saved->ops, &saved->count) != 0) {
        saved->count = 0;
        return;
    }
    const Dwarf_Op *ops = saved->ops;
    if (!saved->count) {
        saved->place = ops ? PLACE_UNDEFINED : PLACE_SAME;
    } else if (saved->count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        saved->offset = (int32_t)ops[1].number;
        if (ops[1].atom == DW_OP_stack_value)
            saved->place = PLACE_IS_CFA;
        else if (ops[1].atom == DW_OP_plus_uconst && saved->offset == (int64_t)ops[1].number)
            saved->place = PLACE_AT_OFFSET;
    }
}

static struct rule simplify(Dwarf_Frame *frame, int return_column,
                            const struct register_roles *roles)
{
    struct saved return_address, frame_pointer, stack_pointer;
    find_saved(frame, return_column, &return_address);
    if (return_address.place == PLACE_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    find_saved(frame, roles->frame_pointer, &frame_pointer);
    find_saved(frame, roles->stack_pointer, &stack_pointer);

    Dwarf_Op *cfa = NULL;
    size_t count = 0;
    bool in_link_register = return_address.place == PLACE_SAME && roles->has_link_register &&
                            return_column == roles->return_address;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_COUNT || (int32_t)cfa->number2 != (int64_t)cfa->number2 ||
        (return_address.place != PLACE_AT_OFFSET && !in_link_register) ||
        frame_pointer.place > PLACE_AT_OFFSET || stack_pointer.place == PLACE_AT_OFFSET ||
        stack_pointer.place == PLACE_OTHER)
        return (struct rule){.kind = RULE_GENERAL};
    return (struct rule){.kind = RULE_OFFSETS,
                         .cfa_register = cfa->number,
                         .cfa_offset = (int32_t)cfa->number2,
                         .return_address_offset = return_address.offset,
                         .frame_pointer_offset = frame_pointer.offset};
}

struct rule cfi_rule_at(struct binary *binary, uint64_t elf_addr, uint64_t *end_elf_addr)
{
    g_autofree Dwarf_Frame *frame = tables_frame_at(binary, elf_addr);
    bool is_signal = false;
    int return_column = frame ? dwarf_frame_info(frame, NULL, end_elf_addr, &is_signal) : -1;
    if (return_column < 0)
        return (struct rule){.kind = RULE_NONE};
    if (is_signal)
        return (struct rule){.kind = RULE_SIGNAL};
    return simplify(frame, return_column, register_roles_of(binary->architecture));
}

// Tables leave out the registers that a function does not touch, which libdw calls undefined.
static bool recover(Dwarf_Frame *frame, int number, bool same_by_default,
                    struct expression_context *context, uint64_t *value)
{
    struct saved saved;
    find_saved(frame, number, &saved);
    if (saved.place > PLACE_SAME && expression_contents(context, saved.ops, saved.count, value))
        return true;
    // A slot below the stack pointer may not have been copied, and an epilogue has emptied it.
    bool is_popped = saved.place == PLACE_AT_OFFSET &&
                     context->cfa + saved.offset < registers_sp(context->registers);
    if ((saved.place > PLACE_SAME && !is_popped) || !same_by_default ||
        !register_is_known(context->registers, number))
        return false;
    *value = context->registers->values[number];
    return true;
}

bool cfi_evaluate(struct binary *binary, uint64_t elf_addr, struct expression_context *context,
                  struct registers *caller)
{
    const struct register_roles *roles = register_roles_of(binary->architecture);
    g_autofree Dwarf_Frame *frame = tables_frame_at(binary, elf_addr);
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    *caller = (struct registers){.architecture = binary->architecture};
    if (!frame || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !expression_value(context, ops, count, &context->cfa) ||
        !recover(frame, dwarf_frame_info(frame, NULL, NULL, NULL), true, context, &caller->pc))
        return false;

    register_set(caller, roles->stack_pointer, context->cfa);
    for (uint32_t left = roles->preserved | 1U << roles->stack_pointer; left; left &= left - 1) {
        int number = __builtin_ctz(left);
        uint64_t value = 0;
        if (recover(frame, number, number != roles->stack_pointer, context, &value))
            register_set(caller, number, value);
    }
    return true;
}
