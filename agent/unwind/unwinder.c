#include "unwind/unwinder.h"

#include "unwind/step.h"

enum { X86_64_RAX = 0, X86_64_RCX = 2, CLONE_TEST_BYTES = 16, AARCH64_ADDRESS_BITS = 48 };
enum { MAX_FRAME_BYTES = 8 << 20 };

// Both are large and begin as untouched zeros, so a short recording pays only for what it uses.
struct unwinder {
    struct rule_cache cache;
    struct frame frames[UNWIND_MAX_FRAMES];
};

struct unwinder *unwinder_create(void)
{
    return g_new0(struct unwinder, 1);
}

void unwinder_destroy(struct unwinder *unwinder)
{
    g_free(unwinder);
}

static enum step step_by_rule(struct cursor *cursor, const struct rule *rule)
{
    bool is_thorough = cursor->count <= cursor->thorough_count && !rule->is_inferred;
    if (rule->kind == RULE_OFFSETS && !is_thorough)
        return step_by_offsets(cursor, rule);
    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_GENERAL)
        return step_by_evaluation(cursor);
    return rule->kind == RULE_SIGNAL ? step_over_signal_frame(cursor) : STEP_FAILED;
}

// Tables have no rule for the few instructions after clone, which run on either stack. The system
// call left its result in rax, and its own address in rcx.
static bool is_new_thread(const struct cursor *cursor, const struct rule *rule)
{
    const struct registers *registers = &cursor->registers;
    return (rule->is_inferred || rule->kind == RULE_NONE) && cursor->frames[0].binary &&
           registers->architecture == ARCHITECTURE_X86_64 &&
           register_is_known(registers, X86_64_RAX) && !registers->values[X86_64_RAX] &&
           registers->pc - registers->values[X86_64_RCX] < CLONE_TEST_BYTES;
}

// Asks the code for a second opinion on a rule that led nowhere.
static enum step step_by_inference(struct cursor *cursor, const struct rule *rule,
                                   enum step failure)
{
    bool lacks_frame_pointer = rule->kind == RULE_OFFSETS &&
                               rule->cfa_register == cursor->roles->frame_pointer &&
                               !register_is_known(&cursor->registers, rule->cfa_register);
    enum question question = cursor->is_interrupted ? ASK_INFERRED_AT_PC : ASK_INFERRED_AT_RETURN;
    struct rule inferred = cursor_ask(cursor, cursor->mapping, cursor->registers.pc,
                                      lacks_frame_pointer ? ASK_FROM_PROLOGUE : question);
    return inferred.kind == RULE_OFFSETS ? step_by_offsets(cursor, &inferred) : failure;
}

// Far from the stack pointer, an address that was not copied is a wild one or on another stack.
static bool missed_is_near(const struct cursor *cursor)
{
    return cursor->memory.missed_addr - cursor->registers.values[cursor->roles->stack_pointer] <
           MAX_FRAME_BYTES;
}

// After the frame's own rule has failed. False, with the reason, if the walk ends here.
static bool recover(struct cursor *cursor, const struct rule *rule, enum step failure,
                    enum unwind_end *end)
{
    bool has_tables = rule->kind != RULE_NONE && !rule->is_inferred;
    *end = UNWIND_WHOLE;
    if (is_new_thread(cursor, rule))
        return false;
    bool lacks_bytes = failure == STEP_OUT_OF_BYTES && missed_is_near(cursor);
    if (has_tables && !lacks_bytes) {
        enum step second = step_by_inference(cursor, rule, failure);
        // Fiber libraries end a stack with a zero.
        if (second == STEP_TAKEN || (second == STEP_TO_ZERO && failure == STEP_TO_ZERO))
            return second == STEP_TAKEN;
    }
    if (!has_tables && !lacks_bytes) {
        bool is_compiled = cursor->mapping && !cursor->mapping->binary;
        failure = is_compiled ? step_out_of_compiled_code(cursor) : step_by_frame_pointer(cursor);
        if (failure == STEP_TAKEN ||
            (cursor->mapping && !is_compiled && step_to_nearby_root(cursor) == STEP_TAKEN))
            return true;
    }
    if (failure == STEP_OUT_OF_BYTES && missed_is_near(cursor))
        *end = UNWIND_OUT_OF_BYTES;
    else if (!cursor->mapping || (has_tables && failure == STEP_TO_NOWHERE))
        *end = UNWIND_NO_MAPPING;
    else
        *end = has_tables ? UNWIND_BAD_RULE : UNWIND_NO_RULE;
    return false;
}

static enum unwind_end walk_frames(struct cursor *cursor)
{
    const struct registers *registers = &cursor->registers;
    unsigned sp = cursor->roles->stack_pointer;
    cursor->mapping = process_mapping_at(cursor->process, registers->pc);
    cursor->is_interrupted = true;
    while (cursor->count < UNWIND_MAX_FRAMES) {
        struct rule rule =
            cursor_add_frame(cursor, register_is_known(registers, sp) ? registers->values[sp] : 0);
        if (rule.kind == RULE_ROOT)
            return UNWIND_WHOLE;
        enum step step = step_by_rule(cursor, &rule);
        if (step == STEP_TAKEN)
            continue;
        if (cursor->lacked_register && cursor->count > cursor->thorough_count)
            return UNWIND_BAD_RULE;
        cursor->lacked_register = false;
        enum unwind_end end;
        if (!recover(cursor, &rule, step, &end))
            return end == UNWIND_WHOLE || chain_continue(cursor, rule) ? UNWIND_WHOLE : end;
    }
    return UNWIND_TOO_DEEP;
}

static struct walk finish(const struct cursor *cursor, enum unwind_end end)
{
    struct walk walk = {.frames = cursor->frames, .count = cursor->count, .end = end};
    const struct frame *last = &cursor->frames[cursor->count - 1];
    if (end == UNWIND_WHOLE) {
        walk.top_addr = last->sp ? last->sp + 2 * sizeof(uint64_t) : 0;
        return walk;
    }
    if (end == UNWIND_OUT_OF_BYTES)
        walk.wanted_addr = cursor->memory.missed_addr + sizeof(uint64_t);
    return walk;
}

struct walk unwinder_walk(struct unwinder *unwinder, const struct process *process,
                          const struct snapshot *snapshot)
{
    enum architecture architecture = snapshot->registers.architecture;
    struct cursor cursor;
    enum unwind_end end;
    size_t thorough_count = 0;
    if (!snapshot->registers.pc && !snapshot->frame_pointer_count)
        return (struct walk){.frames = unwinder->frames, .end = UNWIND_NO_USER_STACK};
    // A rule that needs an unusual register is so rare that it is cheapest to begin again for it.
    do {
        cursor = (struct cursor){
            .cache = &unwinder->cache,
            .process = process,
            .roles = register_roles_of(architecture),
            .memory.snapshot = snapshot,
            .address_mask = architecture == ARCHITECTURE_AARCH64
                                ? (UINT64_C(1) << AARCH64_ADDRESS_BITS) - 1
                                : UINT64_MAX,
            .registers = snapshot->registers,
            .frames = unwinder->frames,
            .thorough_count = thorough_count,
        };
        bool has_bytes = cursor.roles && snapshot->registers.pc && snapshot->segment_count;
        if (!has_bytes && snapshot->frame_pointer_count)
            end = chain_walk(&cursor);
        else if (cursor.roles)
            end = walk_frames(&cursor);
        else
            return (struct walk){.frames = unwinder->frames, .end = UNWIND_NO_RULE};
        thorough_count = 2 * cursor.count;
    } while (cursor.lacked_register && cursor.count > cursor.thorough_count);
    return finish(&cursor, end);
}

const char *unwind_end_text(enum unwind_end end)
{
    static const char *const texts[UNWIND_END_COUNT] = {
        [UNWIND_WHOLE] = "it reached its root",
        [UNWIND_NO_USER_STACK] = "there was no user stack",
        [UNWIND_OUT_OF_BYTES] = "the stack was larger than the part that was copied",
        [UNWIND_NO_MAPPING] = "a return address lay in no known code",
        [UNWIND_NO_RULE] = "code had neither unwind tables nor frame pointers",
        [UNWIND_BAD_RULE] = "an unwind table could not be followed",
        [UNWIND_ONLY_CHAIN] = "only frame pointers were recorded, and some code keeps none",
        [UNWIND_TOO_DEEP] = "it had too many frames",
    };
    return texts[end];
}
