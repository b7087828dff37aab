#include "unwind/rule_cache.h"

#include "base/clock.h"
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
    if (!is_return && landmark_is_signal_return_at(binary, elf_addr))
        return planted(RULE_SIGNAL);
    if (landmark_at(binary, elf_addr) == LANDMARK_THREAD_ROOT)
        return (struct rule){.kind = RULE_ROOT};
    struct rule rule = inference_rule(machine_code_of(binary), elf_addr, is_return);
    if (rule.kind == RULE_NONE && elf_addr - binary->entry_elf_addr < ENTRY_STUB_BYTES)
        rule.kind = RULE_ROOT;
    return rule;
}

static struct rule rule_at_pc(struct binary *binary, uint64_t elf_addr)
{
    struct rule rule;
    if (binary->is_go && elf_addr == binary->entry_elf_addr)
        return (struct rule){.kind = RULE_ROOT};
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
        if (!inference_follows_call(machine_code_of(binary), elf_addr)) {
            rule = rule_at_pc(binary, elf_addr);
            rule.is_planted = true;
        }
        return rule;
    }
    uint64_t end = 0;
    rule = cfi_rule_at(binary, elf_addr - 1, &end);
    if (rule.kind == RULE_SIGNAL)
        return planted(RULE_SIGNAL);
    if ((rule.kind == RULE_NONE || end == elf_addr) &&
        !inference_follows_call(machine_code_of(binary), elf_addr)) {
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
        return yes_or_no(inference_follows_call(machine_code_of(binary), elf_addr) ||
                         rule_at_return(binary, elf_addr).is_planted);
    case ASK_IS_LAUNCHER:
        return yes_or_no(landmark_at(binary, elf_addr) == LANDMARK_LAUNCHER);
    default:
        return inference_rule(machine_code_of(binary), elf_addr,
                              question == ASK_INFERRED_AT_RETURN);
    }
}

// Brings the question to the first place of its set. False if it has yet to be answered there.
static bool bring_forward(struct cached_rule set[2], uintptr_t subject, uint64_t key)
{
    if (set[0].key == key && set[0].subject == subject)
        return true;
    bool is_second = set[1].key == key && set[1].subject == subject;
    struct cached_rule wanted = {subject, key, set[1].rule};
    set[1] = set[0];
    set[0] = wanted;
    return is_second;
}

const struct rule *rule_cache_fill(struct cached_rule set[2], struct binary *binary,
                                   uint64_t elf_addr, enum question question)
{
    if (!bring_forward(set, (uintptr_t)binary, rule_cache_key(elf_addr, question)))
        set[0].rule = answer(binary, elf_addr, question);
    return &set[0].rule;
}

struct rule rule_cache_ask_process(struct rule_cache *cache, const struct process *process,
                                   uint64_t runtime_addr, enum question question)
{
    if (!process->is_live)
        return yes_or_no(question == ASK_FOLLOWS_CALL);
    // Odd, so that it is no binary's address, and new each second, since compiled code is replaced.
    uintptr_t subject = process->serial << 32 |
                        (uint32_t)(clock_read_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_S * 2 + 1);
    uint64_t key = rule_cache_key(runtime_addr, question);
    struct cached_rule *set = rule_cache_set(cache, subject, key);
    if (bring_forward(set, subject, key))
        return set[0].rule;
    struct machine_code code = {ARCHITECTURE_NATIVE, .tid = process_live_tid(process)};
    uint8_t byte = 0;
    if (!machine_code_read(&code, runtime_addr, &byte, sizeof byte)) {
        // The last samples of a process come after it has gone, when the earlier answer is the
        // best.
        const struct cached_rule *earlier = rule_cache_set(cache, subject - 2, key);
        earlier += earlier->key != key;
        bool is_kept = earlier->key == key && earlier->subject == subject - 2;
        set[0].rule = is_kept ? earlier->rule : yes_or_no(question == ASK_FOLLOWS_CALL);
    } else if (question == ASK_FOLLOWS_CALL) {
        set[0].rule = yes_or_no(inference_follows_call(code, runtime_addr));
    } else {
        set[0].rule = inference_rule(code, runtime_addr, question == ASK_INFERRED_AT_RETURN);
    }
    return set[0].rule;
}
