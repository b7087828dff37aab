// The one checked reader for bytes that someone else wrote. A read past the end gives zeros and
// sets `failed`, which stays set, so a parser reads a whole record and checks once.
// Numbers are in the host's byte order: every supported architecture is little-endian.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){.at = data, .left = size};
}

// The next `size` bytes, or NULL.
static inline const uint8_t *bytes_take(struct bytes *bytes, uint64_t size)
{
    if (bytes->failed || size > bytes->left) {
        bytes->failed = true;
        return NULL;
    }
    const uint8_t *start = bytes->at;
    bytes->at += size;
    bytes->left -= size;
    return start;
}

static inline const uint8_t *bytes_take_array(struct bytes *bytes, uint64_t count, size_t item_size)
{
    uint64_t size = 0;
    return bytes_take(bytes, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline uint64_t bytes_unsigned(struct bytes *bytes, size_t size)
{
    uint64_t value = 0;
    const uint8_t *start = bytes_take(bytes, size);
    if (start)
        memcpy(&value, start, size);
    return value;
}

static inline uint8_t bytes_u8(struct bytes *bytes)
{
    return (uint8_t)bytes_unsigned(bytes, sizeof(uint8_t));
}

static inline uint16_t bytes_u16(struct bytes *bytes)
{
    return (uint16_t)bytes_unsigned(bytes, sizeof(uint16_t));
}

static inline uint32_t bytes_u32(struct bytes *bytes)
{
    return (uint32_t)bytes_unsigned(bytes, sizeof(uint32_t));
}

static inline uint64_t bytes_u64(struct bytes *bytes)
{
    return bytes_unsigned(bytes, sizeof(uint64_t));
}

// A string that ends in NUL before the bytes do, or "".
static inline const char *bytes_string(struct bytes *bytes)
{
    size_t length = bytes->left ? strnlen((const char *)bytes->at, bytes->left) : 0;
    const uint8_t *start = bytes_take(bytes, length + 1);
    return start ? (const char *)start : "";
}
