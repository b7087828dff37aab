// Answers questions about an address of a binary, each worked out once. The table has a fixed size
// and two places for each question, so a long recording forgets what it no longer meets.
#pragma once

#include "process/process.h"
#include "unwind/rule.h"

enum question {
    ASK_RULE_AT_PC,
    ASK_RULE_AT_RETURN, // the address is a return address, as in all that follow
    ASK_INFERRED_AT_RETURN,
    ASK_FROM_PROLOGUE,
    ASK_FOLLOWS_CALL, // RULE_NONE for no
    ASK_IS_LAUNCHER,  // likewise
    ASK_INFERRED_AT_PC,
};

enum { RULE_CACHE_SET_BITS = 15, QUESTION_SHIFT = 60 };

struct cached_rule {
    uintptr_t subject; // the binary
    uint64_t key;
    struct rule rule;
};

// Begins as zeros.
struct rule_cache {
    struct cached_rule sets[1 << RULE_CACHE_SET_BITS][2];
};

const struct rule *rule_cache_fill(struct cached_rule set[2], struct binary *binary,
                                   uint64_t elf_addr, enum question question);

static inline uint64_t rule_cache_key(uint64_t addr, enum question question)
{
    return addr ^ (uint64_t)question << QUESTION_SHIFT;
}

static inline struct cached_rule *rule_cache_set(struct rule_cache *cache, uintptr_t subject,
                                                 uint64_t key)
{
    uint64_t hash = (key + (subject << 16)) * UINT64_C(0x9e3779b97f4a7c15);
    return cache->sets[hash >> (64 - RULE_CACHE_SET_BITS)];
}

// The answer is valid until the next question.
static inline const struct rule *rule_cache_ask(struct rule_cache *cache, struct binary *binary,
                                                uint64_t elf_addr, enum question question)
{
    uint64_t key = rule_cache_key(elf_addr, question);
    struct cached_rule *set = rule_cache_set(cache, (uintptr_t)binary, key);
    if (set[0].key == key && set[0].subject == (uintptr_t)binary)
        return &set[0].rule;
    return rule_cache_fill(set, binary, elf_addr, question);
}

// About code in no binary, of which only ASK_FOLLOWS_CALL and the inferred rules can be asked.
struct rule rule_cache_ask_process(struct rule_cache *cache, const struct process *process,
                                   uint64_t runtime_addr, enum question question);
