#include "unwind/cursor.h"

// Whether the frame pointer points at this frame's own record of its caller. Code with no rule is
// taken at its word, as JIT compilers mean it to be.
static bool keeps_frame_record(const struct cursor *cursor, struct rule rule)
{
    if (rule.kind != RULE_OFFSETS)
        return rule.kind == RULE_NONE;
    return rule.frame_pointer_offset &&
           rule.return_address_offset == rule.frame_pointer_offset + (int)sizeof(uint64_t) &&
           (cursor->roles->has_link_register || rule.is_inferred ||
            cursor->mapping->binary->is_go || rule.cfa_register == cursor->roles->frame_pointer);
}

// False if the entry is no address of code.
static bool move_to(struct cursor *cursor, size_t index)
{
    uint64_t pc = cursor->memory.snapshot->frame_pointer_chain[index] & cursor->address_mask;
    const struct mapping *mapping = cursor_mapping_at(cursor, pc);
    if (index && !mapping)
        return false;
    cursor->registers.pc = pc;
    cursor->mapping = mapping;
    cursor->is_interrupted = !index;
    return true;
}

// Only the C library's start-up code lies beyond a launcher, and it keeps no frame pointers.
static bool is_at_root(const struct cursor *cursor, struct rule rule)
{
    return rule.kind == RULE_ROOT ||
           (!cursor->is_interrupted &&
            cursor_ask(cursor, cursor->mapping, cursor->registers.pc, ASK_IS_LAUNCHER).kind);
}

enum unwind_end chain_walk(struct cursor *cursor)
{
    size_t count = MIN(cursor->memory.snapshot->frame_pointer_count, UNWIND_MAX_FRAMES);
    for (size_t index = 0; index < count && move_to(cursor, index); index++) {
        if (is_at_root(cursor, cursor_add_frame(cursor, 0)))
            return UNWIND_WHOLE;
    }
    return UNWIND_ONLY_CHAIN;
}

// Retraces the kernel's steps to the cursor's frame pointer, and gives the index of the entry that
// it read there. Past the chain's end if it never came by.
static size_t entry_at_frame_pointer(const struct cursor *cursor)
{
    const struct snapshot *snapshot = cursor->memory.snapshot;
    unsigned number = cursor->roles->frame_pointer;
    if (!register_is_known(&snapshot->registers, number) ||
        !register_is_known(&cursor->registers, number))
        return SIZE_MAX;
    struct stack_memory memory = cursor->memory;
    uint64_t record = snapshot->registers.values[number];
    size_t index = 1;
    for (; index < snapshot->frame_pointer_count && record != cursor->registers.values[number];
         index++) {
        if (!stack_read(&memory, record, &record))
            return SIZE_MAX;
    }
    return index;
}

bool chain_continue(struct cursor *cursor, struct rule rule)
{
    size_t count = cursor->memory.snapshot->frame_pointer_count;
    for (size_t index = entry_at_frame_pointer(cursor);
         index < count && cursor->count < UNWIND_MAX_FRAMES && keeps_frame_record(cursor, rule) &&
         move_to(cursor, index);
         index++) {
        rule = cursor_add_frame(cursor, 0);
        if (is_at_root(cursor, rule))
            return true;
    }
    return false;
}
