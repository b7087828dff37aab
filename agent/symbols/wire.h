// Messages between the recorder and a worker, over a stream socket. They are built in a GByteArray
// and read with base/bytes.h, and one may carry a descriptor.
#pragma once

#include <glib.h>

#include "base/bytes.h"

static inline void wire_u8(GByteArray *message, uint8_t value)
{
    g_byte_array_append(message, &value, sizeof value);
}

static inline void wire_u32(GByteArray *message, uint32_t value)
{
    g_byte_array_append(message, (const uint8_t *)&value, sizeof value);
}

static inline void wire_u64(GByteArray *message, uint64_t value)
{
    g_byte_array_append(message, (const uint8_t *)&value, sizeof value);
}

// NULL is sent as "".
static inline void wire_string(GByteArray *message, const char *text)
{
    g_byte_array_append(message, (const uint8_t *)(text ?: ""), strlen(text ?: "") + 1);
}

static inline void wire_blob(GByteArray *message, const uint8_t *data, uint32_t size)
{
    wire_u32(message, size);
    g_byte_array_append(message, data, size);
}

static inline struct bytes wire_take_blob(struct bytes *message)
{
    uint32_t size = bytes_u32(message);
    const uint8_t *data = bytes_take(message, size);
    return bytes_of(data, data ? size : 0);
}

// `fd` may be -1.
bool wire_send(int socket, const GByteArray *message, int fd);

// NULL when the other end has gone, timed out or sent nonsense. With a NULL `fd`, none is accepted.
GByteArray *wire_receive(int socket, int *fd);
