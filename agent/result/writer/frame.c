#include "result/writer/frame.h"

#include "base/log.h"
#include "result/file.h"

#define LARGEST_RECORD (RESULT_FRAME_LIMIT / 4)

struct frame *frame_create(void)
{
    struct frame *frame = g_new(struct frame, 1);
    *frame = (struct frame){g_byte_array_new(), g_byte_array_new()};
    return frame;
}

void frame_destroy(struct frame *frame)
{
    g_byte_array_unref(frame->names);
    g_byte_array_unref(frame->bulk);
    g_free(frame);
}

static bool is_bulk(const ProtobufCMessageDescriptor *type)
{
    return type == &result__locations__descriptor || type == &result__stacks__descriptor ||
           type == &result__samples__descriptor || type == &result__waits__descriptor ||
           type == &result__tasks__descriptor || type == &result__thread_times__descriptor ||
           type == &result__source__descriptor || type == &result__code__descriptor;
}

static const ProtobufCFieldDescriptor *field_of(const ProtobufCMessageDescriptor *type)
{
    for (unsigned i = 0; i < result__chunk__descriptor.n_fields; i++)
        if (result__chunk__descriptor.fields[i].descriptor == type)
            return &result__chunk__descriptor.fields[i];
    g_error("a Chunk has no field for %s", type->name);
}

void frame_add(struct frame *frame, const ProtobufCMessage *record)
{
    // Packed chunks that follow each other are one chunk, so each record is packed as its own.
    const ProtobufCFieldDescriptor *field = field_of(record->descriptor);
    Result__Chunk chunk = RESULT__CHUNK__INIT;
    G_STRUCT_MEMBER(size_t, &chunk, field->quantifier_offset) = 1;
    G_STRUCT_MEMBER(const ProtobufCMessage **, &chunk, field->offset) = &record;

    size_t size = result__chunk__get_packed_size(&chunk);
    if (size > LARGEST_RECORD) {
        log_info("left out a %s of %zu bytes", record->descriptor->name, size);
        return;
    }
    GByteArray *part = is_bulk(record->descriptor) ? frame->bulk : frame->names;
    g_byte_array_set_size(part, part->len + size);
    result__chunk__pack(&chunk, part->data + part->len - size);
}

static int rising(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

int64_t *frame_id_deltas(GArray *ids)
{
    g_array_sort(ids, rising);
    int64_t *deltas = g_new(int64_t, ids->len);
    uint64_t previous = 0;
    for (unsigned i = 0; i < ids->len; i++)
        deltas[i] = frame_delta(&previous, g_array_index(ids, uint32_t, i));
    return deltas;
}
