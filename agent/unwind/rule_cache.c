#include "unwind/rule_cache.h"

#include "unwind/cfi.h"
#include "unwind/inference.h"
#include "unwind/landmarks.h"
#include "unwind/tables.h"

// The dynamic loader's start is the longest.
enum { ENTRY_STUB_BYTES = 96 };

static struct rule planted(enum rule_kind kind)
{
    return (struct rule){.kind = kind, .is_planted = true};
}

static struct rule rule_without_tables(struct binary *binary, uint64_t elf_addr, bool is_return)
{
    enum landmark landmark = landmark_at(binary, elf_addr);
    if (landmark == LANDMARK_SIGNAL_RETURN)
        return planted(RULE_SIGNAL);
    if (landmark == LANDMARK_THREAD_ROOT)
        return (struct rule){.kind = RULE_ROOT};
    struct rule rule = inference_rule(binary, elf_addr, is_return);
    if (rule.kind == RULE_NONE && elf_addr - binary->entry_elf_addr < ENTRY_STUB_BYTES)
        rule.kind = RULE_ROOT;
    return rule;
}

static struct rule rule_at_pc(struct binary *binary, uint64_t elf_addr)
{
    struct rule rule;
    if (tables_go_rule(binary, elf_addr, &rule))
        return landmark_at(binary, elf_addr) == LANDMARK_SIGNAL_RETURN ? planted(RULE_SIGNAL)
                                                                       : rule;
    uint64_t end = 0;
    rule = cfi_rule_at(binary, elf_addr, &end);
    return rule.kind == RULE_NONE ? rule_without_tables(binary, elf_addr, false) : rule;
}

static struct rule rule_at_return(struct binary *binary, uint64_t elf_addr)
{
    // A call may be its function's last instruction, so the rule is that of the byte before.
    struct rule rule;
    if (tables_go_rule(binary, elf_addr - 1, &rule)) {
        // Go preempts a goroutine by making it seem to have called, wherever it was.
        if (!inference_follows_call(binary, elf_addr)) {
            rule = rule_at_pc(binary, elf_addr);
            rule.is_planted = true;
        }
        return rule;
    }
    uint64_t end = 0;
    rule = cfi_rule_at(binary, elf_addr - 1, &end);
    if (rule.kind == RULE_SIGNAL)
        return planted(RULE_SIGNAL);
    if ((rule.kind == RULE_NONE || end == elf_addr) && !inference_follows_call(binary, elf_addr)) {
        enum landmark landmark = landmark_at(binary, elf_addr);
        if (landmark == LANDMARK_SIGNAL_RETURN)
            return planted(RULE_SIGNAL);
        if (landmark == LANDMARK_FIBER_ROOT ||
            cfi_rule_at(binary, elf_addr, &end).kind == RULE_ROOT)
            return planted(RULE_ROOT);
    }
    return rule.kind == RULE_NONE ? rule_without_tables(binary, elf_addr, true) : rule;
}

static struct rule yes_or_no(bool yes)
{
    return (struct rule){.kind = yes ? RULE_ROOT : RULE_NONE};
}

static struct rule answer(struct binary *binary, uint64_t elf_addr, enum question question)
{
    if (binary->architecture == ARCHITECTURE_UNSUPPORTED)
        return yes_or_no(question == ASK_FOLLOWS_CALL);
    switch (question) {
    case ASK_RULE_AT_PC:
        return rule_at_pc(binary, elf_addr);
    case ASK_RULE_AT_RETURN:
        return rule_at_return(binary, elf_addr);
    case ASK_FROM_PROLOGUE:
        return inference_rule_from_prologue(binary, elf_addr, rule_at_return(binary, elf_addr));
    case ASK_FOLLOWS_CALL:
        return yes_or_no(inference_follows_call(binary, elf_addr) ||
                         rule_at_return(binary, elf_addr).is_planted);
    case ASK_IS_LAUNCHER:
        return yes_or_no(landmark_at(binary, elf_addr) == LANDMARK_LAUNCHER);
    default:
        return inference_rule(binary, elf_addr, question == ASK_INFERRED_AT_RETURN);
    }
}

const struct rule *rule_cache_fill(struct cached_rule set[2], struct binary *binary,
                                   uint64_t elf_addr, enum question question)
{
    struct cached_rule wanted = {binary, elf_addr ^ (uint64_t)question << QUESTION_SHIFT};
    bool is_second = set[1].key == wanted.key && set[1].binary == binary;
    wanted.rule = is_second ? set[1].rule : answer(binary, elf_addr, question);
    set[1] = set[0];
    set[0] = wanted;
    return &set[0].rule;
}
