// The packed records of one frame, in two parts. When room runs out the bulk is given up first, so
// that the samples already in the file still get their names.
#pragma once

#include <glib.h>

#include "result.pb-c.h"

// A frame is ended at about this size, far below what a reader takes.
#define FRAME_TARGET_SIZE (2U << 20)

struct frame {
    GByteArray *names;
    GByteArray *bulk;
};

struct frame *frame_create(void);
void frame_destroy(struct frame *frame);

// Packs the record as an element of the Chunk field of its type.
void frame_add(struct frame *frame, const ProtobufCMessage *record);

static inline size_t frame_size(const struct frame *frame)
{
    return (size_t)frame->names->len + frame->bulk->len;
}

// The step from `*previous` to `value` in a column of deltas; moves `*previous` on.
static inline int64_t frame_delta(uint64_t *previous, uint64_t value)
{
    int64_t delta = (int64_t)(value - *previous);
    *previous = value;
    return delta;
}

// Sorts an array of uint32_t ids, and gives their column of deltas.
int64_t *frame_id_deltas(GArray *ids);

// Points a message's column at the variable of the same name.
#define SET_COLUMN(message, column, count) \
    ((message).column = (column), (message).n_##column = (count))
