#include "unwind/step.h"

#include "unwind/cfi.h"

enum { WORD = sizeof(uint64_t), MAX_STACK_SWITCHES = 16, MAX_ROOT_DISTANCE = 32 * WORD };

// A guess must lead to just after a call.
static enum step find_caller(const struct cursor *cursor, uint64_t pc, bool is_guess,
                             const struct mapping **mapping)
{
    *mapping = cursor_mapping_at(cursor, pc);
    if (!*mapping)
        return pc ? STEP_TO_NOWHERE : STEP_TO_ZERO;
    if (is_guess && (*mapping)->binary && !cursor_ask(cursor, *mapping, pc, ASK_FOLLOWS_CALL).kind)
        return STEP_FAILED;
    return STEP_TAKEN;
}

// Callers lie further up the stack. The few exceptions are counted, so that no walk goes in
// circles.
static bool makes_progress(struct cursor *cursor, uint64_t caller_sp)
{
    uint64_t sp = cursor->registers.values[cursor->roles->stack_pointer];
    return caller_sp > sp || ++cursor->stack_switches <= MAX_STACK_SWITCHES;
}

static bool find_cfa(struct cursor *cursor, const struct rule *rule, uint64_t *cfa)
{
    const struct registers *registers = &cursor->registers;
    const struct register_roles *roles = cursor->roles;
    if (register_is_known(registers, rule->cfa_register)) {
        *cfa = registers->values[rule->cfa_register] + rule->cfa_offset;
        return true;
    }
    // After a step by frame pointer on aarch64, only the place of the frame record is known.
    if (rule->cfa_register == roles->stack_pointer && rule->frame_pointer_offset &&
        register_is_known(registers, roles->frame_pointer)) {
        *cfa = registers->values[roles->frame_pointer] - rule->frame_pointer_offset;
        return true;
    }
    cursor->lacked_register |= rule->cfa_register != roles->frame_pointer;
    return false;
}

enum step step_by_offsets(struct cursor *cursor, const struct rule *rule)
{
    struct registers *registers = &cursor->registers;
    const struct register_roles *roles = cursor->roles;
    uint64_t cfa = 0, pc = registers->values[roles->return_address];
    if (!find_cfa(cursor, rule, &cfa) ||
        (!rule->return_address_offset && !register_is_known(registers, roles->return_address)))
        return STEP_FAILED;
    if (rule->return_address_offset &&
        !stack_read(&cursor->memory, cfa + rule->return_address_offset, &pc))
        return STEP_OUT_OF_BYTES;
    pc &= cursor->address_mask;
    const struct mapping *mapping = NULL;
    enum step step = find_caller(cursor, pc, rule->is_inferred, &mapping);
    if (step != STEP_TAKEN)
        return step;
    // Reading a process costs more, and a frame pointer that leads to compiled code is evidence
    // enough.
    if (!mapping->binary && rule->is_inferred && rule->cfa_register == roles->stack_pointer &&
        !rule_cache_ask_process(cursor->cache, cursor->process, pc, ASK_FOLLOWS_CALL).kind)
        return STEP_FAILED;
    if (!makes_progress(cursor, cfa))
        return STEP_FAILED;

    // Tables go on naming a slot after an epilogue has popped it. It is then below the stack
    // pointer, where nothing may have been copied, and the register holds the value again.
    uint64_t slot = cfa + rule->frame_pointer_offset, saved = 0;
    bool is_saved = rule->frame_pointer_offset &&
                    (!cursor->is_interrupted || slot >= registers->values[roles->stack_pointer]);
    registers->known &= is_saved ? 0 : 1U << roles->frame_pointer;
    if (is_saved && stack_read(&cursor->memory, slot, &saved))
        register_set(registers, roles->frame_pointer, saved);
    register_set(registers, roles->stack_pointer, cfa);
    registers->pc = pc;
    cursor->mapping = mapping;
    cursor->is_interrupted = false;
    return STEP_TAKEN;
}

enum step step_by_evaluation(struct cursor *cursor)
{
    const struct frame *frame = &cursor->frames[cursor->count - 1];
    struct expression_context context = {&cursor->registers, &cursor->memory};
    struct registers caller;
    cursor->memory.missed_addr = 0;
    if (!cfi_evaluate(frame->binary, frame->address, &context, &caller)) {
        cursor->lacked_register |= context.lacked_register;
        return cursor->memory.missed_addr ? STEP_OUT_OF_BYTES : STEP_FAILED;
    }
    caller.pc &= cursor->address_mask;
    const struct mapping *mapping = NULL;
    enum step step = find_caller(cursor, caller.pc, false, &mapping);
    if (step != STEP_TAKEN)
        return step;
    if (!makes_progress(cursor, registers_sp(&caller)))
        return STEP_FAILED;
    cursor->registers = caller;
    cursor->mapping = mapping;
    cursor->is_interrupted = false;
    return STEP_TAKEN;
}

enum step step_over_signal_frame(struct cursor *cursor)
{
    // Where the kernel's struct rt_sigframe keeps the registers, by DWARF number. The pc follows.
    static const struct {
        unsigned offset, count;
        uint8_t numbers[REGISTER_COUNT];
    } layouts[] = {
        [ARCHITECTURE_X86_64] = {40, 16, {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7}},
        [ARCHITECTURE_AARCH64] = {312, 32, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31}},
    };
    struct registers interrupted = {.architecture = cursor->registers.architecture};
    unsigned count = layouts[interrupted.architecture].count;
    uint64_t addr = registers_sp(&cursor->registers) + layouts[interrupted.architecture].offset;
    for (unsigned i = 0; i <= count; i++, addr += WORD) {
        if (!stack_read(&cursor->memory, addr, &interrupted.pc))
            return STEP_OUT_OF_BYTES;
        if (i < count)
            register_set(&interrupted, layouts[interrupted.architecture].numbers[i],
                         interrupted.pc);
    }
    if (!makes_progress(cursor, registers_sp(&interrupted)))
        return STEP_FAILED;
    cursor->registers = interrupted;
    cursor->mapping = cursor_mapping_at(cursor, interrupted.pc);
    cursor->is_interrupted = true;
    return STEP_TAKEN;
}

enum step step_by_frame_pointer(struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;
    const struct register_roles *roles = cursor->roles;
    uint64_t record = registers->values[roles->frame_pointer];
    if (!register_is_known(registers, roles->frame_pointer) || !record || record % WORD)
        return STEP_FAILED;
    struct rule rule = {.kind = RULE_OFFSETS,
                        .is_inferred = true,
                        .cfa_register = roles->frame_pointer,
                        .cfa_offset = 2 * WORD,
                        .return_address_offset = -WORD,
                        .frame_pointer_offset = -2 * WORD};
    enum step step = step_by_offsets(cursor, &rule);
    if (step == STEP_TAKEN && roles->has_link_register)
        registers->known &= ~(1U << roles->stack_pointer);
    return step;
}

static enum step step_by_reading_process(struct cursor *cursor)
{
    enum question question = cursor->is_interrupted ? ASK_INFERRED_AT_PC : ASK_INFERRED_AT_RETURN;
    struct rule rule =
        rule_cache_ask_process(cursor->cache, cursor->process, cursor->registers.pc, question);
    return rule.kind == RULE_OFFSETS ? step_by_offsets(cursor, &rule) : STEP_FAILED;
}

enum step step_out_of_compiled_code(struct cursor *cursor)
{
    // Even code that keeps a frame pointer may be interrupted before it has set it up.
    if (cursor->is_interrupted && step_by_reading_process(cursor) == STEP_TAKEN)
        return STEP_TAKEN;
    enum step step = step_by_frame_pointer(cursor);
    return step == STEP_TAKEN || step_by_reading_process(cursor) == STEP_TAKEN ? STEP_TAKEN : step;
}

enum step step_to_nearby_root(struct cursor *cursor)
{
    uint64_t sp = registers_sp(&cursor->registers), pc = 0;
    struct stack_memory memory = cursor->memory;
    for (int offset = 0; offset < MAX_ROOT_DISTANCE && stack_read(&memory, sp + offset, &pc);
         offset += WORD) {
        const struct mapping *mapping = NULL;
        pc &= cursor->address_mask;
        if (find_caller(cursor, pc, true, &mapping) != STEP_TAKEN)
            continue;
        if (cursor_ask(cursor, mapping, pc, ASK_RULE_AT_RETURN).kind != RULE_ROOT)
            break;
        struct rule rule = {.kind = RULE_OFFSETS,
                            .cfa_register = cursor->roles->stack_pointer,
                            .cfa_offset = offset + WORD,
                            .return_address_offset = -WORD};
        return step_by_offsets(cursor, &rule);
    }
    return STEP_FAILED;
}
