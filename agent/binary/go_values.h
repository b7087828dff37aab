// How Go's tables store a value that changes along a function, such as the line or the size of the
// frame: as pairs of a zigzag change and a length.
#pragma once

#include "base/leb128.h"

#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1

// The value `distance` bytes into the function, or UINT32_MAX.
static inline uint32_t go_value_at(struct bytes pairs, unsigned instruction_size, uint64_t distance)
{
    uint32_t value = UINT32_MAX;
    for (uint64_t covered = 0; !pairs.failed;) {
        uint32_t change = bytes_uleb128(&pairs);
        if (!change && covered)
            break;
        value += (change >> 1) ^ -(change & 1);
        covered += bytes_uleb128(&pairs) * instruction_size;
        if (distance < covered)
            return value;
    }
    return UINT32_MAX;
}
