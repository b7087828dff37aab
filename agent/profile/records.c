// Keeps the low-volume records as the messages that they are. They are made safe by reflection,
// from the names of their fields, so a new type of record needs no code here unless it has a key.
#include <string.h>

#include "profile/store.h"

#define FIELD(type, message, offset) G_STRUCT_MEMBER(type, message, offset)

static const char *const loaded_elsewhere[] = {
    "recordings", "statuses", "threads", "modules", "files",        "functions", "locations",
    "symbols",    "stacks",   "samples", "waits",   "wait_objects", "tasks",     NULL};

static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *fields[4];
    bool per_file; // its key means nothing in another file
} keys[] = {
    {&result__pause__descriptor, {"start_ns"}},
    {&result__mark__descriptor, {"id"}, true},
    {&result__diagnosis__descriptor, {"code", "subject"}},
    {&result__module_report__descriptor, {"module_id"}},
    {&result__source__descriptor, {"file_id", "first_line", "module_id", "function_id"}},
    {&result__code__descriptor, {"module_id", "address"}},
    {&result__sleeper__descriptor, {"thread_id"}},
    {&result__deadlock__descriptor, {"id"}, true},
    {&result__call_count__descriptor, {"location_id"}},
};

static const char *const id_names[] = {
    [ID_MODULE] = "module_id",     [ID_FILE] = "file_id",   [ID_FUNCTION] = "function_id",
    [ID_THREAD] = "thread_id",     [ID_EVENT] = "event_id", [ID_OBJECT] = "object_id",
    [ID_LOCATION] = "location_id", [ID_STACK] = "stack_id",
};

static bool is_column(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED && field->type != PROTOBUF_C_TYPE_MESSAGE;
}

// A Code's targets are the one case of a second group of columns in a message.
static bool in_second_group(const ProtobufCFieldDescriptor *field)
{
    return g_str_has_prefix(field->name, "target_");
}

static void pad_column(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                       size_t length)
{
    size_t *count = &FIELD(size_t, message, field->quantifier_offset);
    void **items = &FIELD(void *, message, field->offset);
    bool narrow = field->type == PROTOBUF_C_TYPE_UINT32;
    size_t size = narrow ? sizeof(uint32_t) : sizeof(uint64_t);
    if (*count == length)
        return;
    *items = g_realloc_n(*items, length, size);
    memset((char *)*items + *count * size, 0, (length - *count) * size);
    for (; field->type == PROTOBUF_C_TYPE_STRING && *count < length; ++*count)
        ((char **)*items)[*count] = g_strdup("");
    *count = length;
}

static bool even_columns(struct profile *profile, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    size_t lengths[2] = {0};
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (is_column(field))
            lengths[in_second_group(field)] = MAX(lengths[in_second_group(field)],
                                                  FIELD(size_t, message, field->quantifier_offset));
    size_t bytes =
        type->sizeof_message + MAX((lengths[0] + lengths[1]) * type->n_fields * sizeof(uint64_t),
                                   protobuf_c_message_get_packed_size(message));
    if (!store_has_room(profile, bytes))
        return false;
    profile->store->loose_bytes += bytes;
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (is_column(field))
            pad_column(message, field, lengths[in_second_group(field)]);
    return true;
}

static void translate_field(struct profile *profile, ProtobufCMessage *message,
                            const ProtobufCFieldDescriptor *field)
{
    static const char *const times[] = {"start_ns", "end_ns", "time_ns", NULL};
    if (!is_column(field) && g_strv_contains(times, field->name)) {
        uint64_t *time = &FIELD(uint64_t, message, field->offset);
        if (*time || strcmp(field->name, "end_ns") != 0)
            *time = store_time(profile, *time, 1);
    }
    for (size_t kind = 0; field->type == PROTOBUF_C_TYPE_UINT32 && kind < G_N_ELEMENTS(id_names);
         kind++) {
        if (!strstr(field->name, id_names[kind]))
            continue;
        size_t count = is_column(field) ? FIELD(size_t, message, field->quantifier_offset) : 1;
        uint32_t *ids = is_column(field) ? FIELD(uint32_t *, message, field->offset)
                                         : &FIELD(uint32_t, message, field->offset);
        for (size_t i = 0; i < count; i++)
            ids[i] = store_id(profile, (enum id_kind)kind, ids[i]);
    }
}

// NULL for a type that has no key.
static char *key_of(const struct profile *profile, const ProtobufCMessage *message)
{
    size_t row = 0;
    while (row < G_N_ELEMENTS(keys) && keys[row].type != message->descriptor)
        row++;
    if (row == G_N_ELEMENTS(keys))
        return NULL;
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%zu %u", row, keys[row].per_file ? profile->store->source.ordinal : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys[row].fields) && keys[row].fields[i]; i++) {
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
            message->descriptor, keys[row].fields[i]);
        if (field->type == PROTOBUF_C_TYPE_STRING)
            g_string_append_printf(key, " %s", FIELD(char *, message, field->offset));
        else
            g_string_append_printf(key, " %" G_GUINT64_FORMAT,
                                   field->type == PROTOBUF_C_TYPE_UINT32
                                       ? FIELD(uint32_t, message, field->offset)
                                       : FIELD(uint64_t, message, field->offset));
    }
    return g_string_free(key, FALSE);
}

static void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

static void keep(struct profile *profile, ProtobufCMessage *message)
{
    struct profile_store *store = profile->store;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++)
        translate_field(profile, message, &message->descriptor->fields[i]);
    GPtrArray *kept = g_hash_table_lookup(store->records, message->descriptor);
    g_autofree char *key = key_of(profile, message);
    unsigned place = key ? GPOINTER_TO_UINT(g_hash_table_lookup(store->record_keys, key)) : 0;
    if (place) {
        message_free(kept->pdata[place - 1]);
        kept->pdata[place - 1] = message;
        return;
    }
    g_ptr_array_add(kept, message);
    if (key)
        g_hash_table_insert(store->record_keys, g_steal_pointer(&key), GUINT_TO_POINTER(kept->len));
}

void records_load(struct profile *profile, Result__Chunk *chunk)
{
    const ProtobufCMessageDescriptor *type = &result__chunk__descriptor;
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            g_strv_contains(loaded_elsewhere, field->name))
            continue;
        ProtobufCMessage **messages = FIELD(ProtobufCMessage **, chunk, field->offset);
        for (size_t i = 0; i < FIELD(size_t, chunk, field->quantifier_offset); i++)
            if (even_columns(profile, messages[i]))
                keep(profile, g_steal_pointer(&messages[i]));
    }
}

void records_init(struct profile_store *store)
{
    const ProtobufCMessageDescriptor *type = &result__chunk__descriptor;
    store->records = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    store->record_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            g_hash_table_insert(store->records, (void *)field->descriptor,
                                g_ptr_array_new_with_free_func(message_free));
}

const GPtrArray *profile_records(const struct profile *profile,
                                 const ProtobufCMessageDescriptor *type)
{
    return g_hash_table_lookup(profile->store->records, type);
}
