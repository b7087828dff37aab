// Turns a file's ids into the profile's. A damaged file may use an id before it defines it, or
// never define it, so every id gets a stand-in when it is first seen and its definition overwrites
// that.
#include <string.h>

#include "profile/store.h"
#include "result/writer.h"

#define MOST_EVENTS 256
#define UNKNOWN "[unknown]"

static uint32_t add_function(struct profile *profile, const char *name, uint32_t module)
{
    TABLE_APPEND(profile->functions, {.name = name, .full_name = name, .module = module});
    return profile->functions.count - 1;
}

static uint32_t add_line(struct profile *profile, uint32_t function)
{
    TABLE_APPEND(profile->lines, {.function = function});
    return profile->lines.count - 1;
}

static uint32_t add_stand_in(struct profile *profile, enum id_kind kind)
{
    if (kind == ID_MODULE) {
        uint32_t function = add_function(profile, UNKNOWN, profile->modules.count);
        TABLE_APPEND(profile->modules, {UNKNOWN, "", "", RESULT__MODULE_KIND__ANONYMOUS,
                                        KIND_UNKNOWN, function, add_line(profile, function)});
        return profile->modules.count - 1;
    }
    if (kind == ID_FUNCTION)
        return add_function(profile, UNKNOWN, 0);
    if (kind == ID_FILE) {
        TABLE_APPEND(profile->files, "");
        return profile->files.count - 1;
    }
    if (kind == ID_THREAD) {
        TABLE_APPEND(profile->threads, {.name = UNKNOWN, .process_name = UNKNOWN});
        return profile->threads.count - 1;
    }
    if (kind == ID_EVENT) {
        TABLE_APPEND(profile->events, {.name = UNKNOWN, .role = "", .samples = series_create()});
        return profile->events.count - 1;
    }
    TABLE_APPEND(profile->wait_objects, {.kind = "", .name = ""});
    return profile->wait_objects.count - 1;
}

void ids_init(struct profile *profile)
{
    add_stand_in(profile, ID_MODULE); // and with it function 0 and line 0
    add_stand_in(profile, ID_FILE);
    add_stand_in(profile, ID_THREAD);
    add_stand_in(profile, ID_EVENT);
    add_stand_in(profile, ID_OBJECT);
    TABLE_APPEND(profile->locations, {.depth = 1});
    TABLE_APPEND(profile->stacks, {0});
    const char *const roots[] = {"[truncated]", "[no user stack]"};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
        TABLE_APPEND(profile->stacks, {.location = profile->locations.count});
        TABLE_APPEND(
            profile->locations,
            {.first_line = add_line(profile, add_function(profile, roots[i], 0)), .depth = 1});
    }
    TABLE_APPEND(profile->stacks, {0});
}

static bool id_is_sound(struct profile *profile, enum id_kind kind, uint64_t id)
{
    struct profile_store *store = profile->store;
    uint64_t limit = kind == ID_EVENT ? MOST_EVENTS : MIN(store->source.id_limit, INT32_MAX);
    store->too_large |= id > limit;
    return id && !store->too_large;
}

// `identity`, if given, says in words what the entry is, so that an earlier file's can be shared.
static uint32_t map_id(struct profile *profile, enum id_kind kind, uint64_t id,
                       const char *identity)
{
    struct profile_store *store = profile->store;
    typeof(*store->source.ids) *ids = &store->source.ids[kind];
    if (id < ids->count && ids->at[id])
        return ids->at[id];
    if (!id_is_sound(profile, kind, id) || !store_has_room(profile, id * sizeof(uint32_t)))
        return 0;
    TABLE_RESIZE(*ids, MAX(ids->count, id + 1));
    uint32_t shared =
        identity ? GPOINTER_TO_UINT(g_hash_table_lookup(store->identities, identity)) : 0;
    ids->at[id] = shared ? shared : add_stand_in(profile, kind);
    if (identity && !shared) {
        g_hash_table_insert(store->identities, g_strdup(identity), GUINT_TO_POINTER(ids->at[id]));
        store->loose_bytes += strlen(identity);
    }
    return ids->at[id];
}

uint32_t store_define(struct profile *profile, enum id_kind kind, uint64_t id, const char *format,
                      ...)
{
    if (!profile->store->identities)
        return map_id(profile, kind, id, NULL);
    g_autoptr(GString) identity = g_string_new(NULL);
    g_string_printf(identity, "%d ", kind);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(identity, format, arguments);
    va_end(arguments);
    return map_id(profile, kind, id, identity->str);
}

static uint32_t location_id(struct profile *profile, uint64_t id)
{
    if (!id_is_sound(profile, ID_LOCATION, id))
        return 0;
    id += profile->store->source.location_shift;
    size_t count = profile->locations.count;
    if (id >= count) {
        if (id > count && !store_has_room(profile, (id - count) * sizeof(struct profile_location)))
            return 0;
        TABLE_RESIZE(profile->locations, id + 1);
        for (; count <= id; count++)
            profile->locations.at[count].depth = 1;
    }
    return id;
}

static uint32_t stack_id(struct profile *profile, uint64_t id)
{
    if (id <= STACK_ROOT_NO_USER || !id_is_sound(profile, ID_STACK, id))
        return id == STACK_ROOT_TRUNCATED ? PROFILE_STACK_TRUNCATED
               : id == STACK_ROOT_NO_USER ? PROFILE_STACK_NO_USER
                                          : 0;
    id += profile->store->source.stack_shift;
    size_t count = profile->stacks.count;
    if (id >= count) {
        if (id > count && !store_has_room(profile, (id - count) * sizeof(struct profile_stack)))
            return 0;
        TABLE_RESIZE(profile->stacks, id + 1);
        for (; count <= id; count++)
            profile->stacks.at[count].parent = PROFILE_STACK_TRUNCATED;
    }
    return id;
}

uint32_t store_id(struct profile *profile, enum id_kind kind, uint64_t file_id)
{
    if (kind == ID_STACK)
        return stack_id(profile, file_id);
    return kind == ID_LOCATION ? location_id(profile, file_id)
                               : map_id(profile, kind, file_id, NULL);
}
