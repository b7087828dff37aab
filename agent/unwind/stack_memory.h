// Reads words from the copied part of a stack, and remembers where it could not.
#pragma once

#include <string.h>

#include "process/snapshot.h"

struct stack_memory {
    const struct snapshot *snapshot;
    struct stack_segment recent;
    uint64_t missed_addr; // of the last read that failed
};

static inline bool segment_holds_word(const struct stack_segment *segment, uint64_t addr)
{
    uint64_t into = addr - segment->start;
    return into < segment->size && segment->size - into >= sizeof(uint64_t);
}

static inline bool stack_read(struct stack_memory *memory, uint64_t addr, uint64_t *value)
{
    for (size_t next = 0; !segment_holds_word(&memory->recent, addr); next++) {
        if (next == memory->snapshot->segment_count) {
            memory->missed_addr = addr;
            return false;
        }
        memory->recent = memory->snapshot->segments[next];
    }
    memcpy(value, memory->recent.bytes + (addr - memory->recent.start), sizeof *value);
    return true;
}

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}
