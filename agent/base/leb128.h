// The variable-length numbers of DWARF and of Go's tables.
#pragma once

#include "base/bytes.h"

static inline uint64_t bytes_uleb128(struct bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = bytes_u8(bytes);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    bytes->failed = true;
    return 0;
}

static inline int64_t bytes_sleb128(struct bytes *bytes)
{
    size_t before = bytes->left;
    uint64_t value = bytes_uleb128(bytes);
    size_t bits = 7 * (before - bytes->left);
    bool is_negative = bits && bits < 64 && value >> (bits - 1);
    return (int64_t)(is_negative ? value | UINT64_MAX << bits : value);
}
