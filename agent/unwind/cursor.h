// A walk in progress, shared by the files that can take it a step further.
#pragma once

#include "process/registers.h"
#include "unwind/rule_cache.h"
#include "unwind/stack_memory.h"
#include "unwind/unwinder.h"

struct cursor {
    struct rule_cache *cache;
    const struct process *process;
    const struct register_roles *roles;
    struct stack_memory memory;
    uint64_t address_mask; // drops the signature of a return address

    // The frame being left: the last of `frames`.
    struct registers registers;
    const struct mapping *mapping;
    bool is_interrupted; // its pc is the next instruction to run, and no return address

    struct frame *frames;
    size_t count;
    unsigned stack_switches;
    // Frames up to this one have all their registers recovered, and not just the usual three.
    size_t thorough_count;
    bool lacked_register;
};

static inline const struct mapping *cursor_mapping_at(const struct cursor *cursor, uint64_t addr)
{
    const struct mapping *recent = cursor->mapping;
    if (recent && addr - recent->start < recent->end - recent->start)
        return recent;
    return process_mapping_at(cursor->process, addr);
}

// RULE_NONE for code in no binary.
static inline struct rule cursor_ask(const struct cursor *cursor, const struct mapping *mapping,
                                     uint64_t runtime_addr, enum question question)
{
    if (!mapping || !mapping->binary)
        return (struct rule){.kind = RULE_NONE};
    return *rule_cache_ask(cursor->cache, mapping->binary, runtime_addr - mapping->bias, question);
}

// Adds the frame that the cursor stands in, and gives its rule.
static inline struct rule cursor_add_frame(struct cursor *cursor, uint64_t sp)
{
    const struct mapping *mapping = cursor->mapping;
    uint64_t pc = cursor->registers.pc;
    struct rule rule = cursor_ask(cursor, mapping, pc,
                                  cursor->is_interrupted ? ASK_RULE_AT_PC : ASK_RULE_AT_RETURN);
    cursor->frames[cursor->count++] = (struct frame){
        .binary = mapping ? mapping->binary : NULL,
        .address =
            pc - (mapping ? mapping->bias : 0) - !(cursor->is_interrupted || rule.is_planted),
        .sp = sp,
    };
    return rule;
}

// In chain.c. Takes the whole stack from the kernel's frame-pointer chain.
enum unwind_end chain_walk(struct cursor *cursor);

// Goes on by that chain from a frame with this rule, as far as it is sound. True at a root.
bool chain_continue(struct cursor *cursor, struct rule rule);
