#include "unwind/expression.h"

#include <dwarf.h>

enum { MAX_DEPTH = 32, MAX_STEPS = 256, X86_64_PC = 16, AARCH64_PC = 32 };

struct machine {
    struct expression_context *context;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    machine->failed |= machine->depth == MAX_DEPTH;
    if (!machine->failed)
        machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->stack[machine->depth - 1 - below_top];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    const struct registers *registers = machine->context->registers;
    if (number == (registers->architecture == ARCHITECTURE_X86_64 ? X86_64_PC : AARCH64_PC))
        return registers->pc;
    if (register_is_known(registers, number))
        return registers->values[number];
    machine->failed = machine->context->lacked_register = true;
    return 0;
}

static uint64_t read_memory(struct machine *machine, uint64_t addr, uint64_t size)
{
    uint64_t value = 0;
    machine->failed = machine->failed || !stack_read(machine->context->memory, addr, &value);
    return size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
    uint64_t b = pop(machine), a = pop(machine);
    int order = ((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b);
    // clang-format off
    switch (atom) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return (int64_t)a >> (b < 64 ? b : 63);
    case DW_OP_eq: return order == 0;
    case DW_OP_ne: return order != 0;
    case DW_OP_lt: return order < 0;
    case DW_OP_le: return order <= 0;
    case DW_OP_gt: return order > 0;
    case DW_OP_ge: return order >= 0;
    default: machine->failed = true; return 0;
    }
    // clang-format on
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
    uint8_t atom = op->atom;
    // clang-format off
    switch (atom) {
    case DW_OP_nop: case DW_OP_stack_value: break;
    case DW_OP_lit0 ... DW_OP_lit31: push(machine, atom - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts: push(machine, op->number); break;
    case DW_OP_reg0 ... DW_OP_reg31: push(machine, read_register(machine, atom - DW_OP_reg0)); break;
    case DW_OP_regx: push(machine, read_register(machine, op->number)); break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push(machine, read_register(machine, atom - DW_OP_breg0) + op->number);
        break;
    case DW_OP_bregx: push(machine, read_register(machine, op->number) + op->number2); break;
    case DW_OP_call_frame_cfa: push(machine, machine->context->cfa); break;
    case DW_OP_deref: push(machine, read_memory(machine, pop(machine), sizeof(uint64_t))); break;
    case DW_OP_deref_size: push(machine, read_memory(machine, pop(machine), op->number)); break;
    case DW_OP_plus_uconst: push(machine, pop(machine) + op->number); break;
    case DW_OP_neg: push(machine, -pop(machine)); break;
    case DW_OP_not: push(machine, ~pop(machine)); break;
    case DW_OP_dup: push(machine, peek(machine, 0)); break;
    case DW_OP_over: push(machine, peek(machine, 1)); break;
    case DW_OP_pick: push(machine, peek(machine, op->number)); break;
    case DW_OP_drop: pop(machine); break;
    // clang-format on
    case DW_OP_swap: {
        uint64_t top = pop(machine), second = pop(machine);
        push(machine, top);
        push(machine, second);
        break;
    }
    default:
        push(machine, combine(machine, atom));
    }
}

// The index of the operation that a jump leads to; past the last, it ends the expression.
static size_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
    enum { JUMP_BYTES = 3 };
    size_t index = 0;
    while (index < count && ops[index].offset != jump->offset + JUMP_BYTES + (int16_t)jump->number)
        index++;
    return index;
}

bool expression_value(struct expression_context *context, const Dwarf_Op *ops, size_t count,
                      uint64_t *value)
{
    struct machine machine = {.context = context};
    for (size_t index = 0, steps = 0; index < count && !machine.failed;) {
        const Dwarf_Op *op = &ops[index++];
        if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
            execute(&machine, op);
        else if (op->atom == DW_OP_skip || pop(&machine))
            index = jump_target(ops, count, op);
        machine.failed |= ++steps > MAX_STEPS;
    }
    *value = pop(&machine);
    return !machine.failed;
}

bool expression_contents(struct expression_context *context, const Dwarf_Op *ops, size_t count,
                         uint64_t *value)
{
    if (!expression_value(context, ops, count, value))
        return false;
    uint8_t last = ops[count - 1].atom;
    bool is_value = last == DW_OP_stack_value || last == DW_OP_regx ||
                    (last >= DW_OP_reg0 && last <= DW_OP_reg31);
    return is_value || stack_read(context->memory, *value, value);
}
