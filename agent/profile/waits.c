#include "profile/waits.h"

#include <inttypes.h>
#include <string.h>

#include "base/pairs.h"
#include "profile/threading_runtimes.h"

// How far above the wait a function that takes a lock may be.
#define LOCK_REACH 8
#define OBJECT_ALIGNMENT 8

struct cause {
    const char *kind;
    unsigned futex_offset;
    uint32_t function, lock_function;
};

static const char *name_of(const struct profile *profile, uint32_t function)
{
    return profile->functions.at[function].name;
}

static enum code_kind code_kind_of(const struct profile *profile, uint32_t function)
{
    return profile->modules.at[profile->functions.at[function].module].code_kind;
}

// "LWLockAcquire", "row_lock_wait" and "ReentrantLock.lock" do; "clock" and "LockSupport.park" do
// not.
static bool says_lock(const char *name)
{
    // Python builds its queues, events and joins on locks.
    if (g_str_has_prefix(name, "PyThread_") || g_str_has_prefix(name, "lock_PyThread_") ||
        g_str_has_suffix(name, "_tstate_lock"))
        return false;
    for (const char *at = name; *at; at++)
        if (*at == '.' || *at == ':')
            name = at + 1;
    for (const char *at = name; *at; at++) {
        bool starts_word = *at == 'L' || (*at == 'l' && (at == name || at[-1] == '_'));
        if (starts_word && g_str_has_prefix(at + 1, "ock") && !g_ascii_islower(at[strlen("lock")]))
            return true;
    }
    return g_str_equal(name, "take_gil");
}

static uint32_t find_own_lock(const struct profile *profile, struct climb at)
{
    uint32_t outermost = 0;
    for (unsigned others = 0; others < LOCK_REACH;) {
        if (says_lock(name_of(profile, at.function)))
            outermost = at.function;
        else
            others++;
        if (!climb_next(profile, &at))
            break;
    }
    return outermost;
}

// The nearest that has a symbol, or the callee itself if there is none.
static uint32_t named_caller(const struct profile *profile, uint32_t stack, uint32_t callee)
{
    bool is_above = false;
    for (struct climb at = {stack}; climb_next(profile, &at);) {
        if (is_above && at.function != callee && *name_of(profile, at.function) != '[')
            return at.function;
        is_above |= at.function == callee;
    }
    return callee;
}

// The C++ and Rust libraries are compiled into the program, and are still not the caller meant.
static bool is_program(const struct profile *profile, struct runtime_index *index, uint32_t id)
{
    return code_kind_of(profile, id) != KIND_SYSTEM &&
           runtime_function_of(index, id)->role == ROLE_WORK &&
           !g_str_has_prefix(name_of(profile, id), "std::");
}

// For a stack with nothing of the program's: the innermost frame outside the kernel and the C
// library, or failing that outside the kernel.
static uint32_t library_caller(const struct profile *profile, struct runtime_index *index,
                               uint32_t stack)
{
    uint32_t in_user_mode = 0;
    for (struct climb at = {stack}; climb_next(profile, &at);) {
        const struct runtime_function *known = runtime_function_of(index, at.function);
        if ((known->role != ROLE_NEUTRAL && !known->wait_kind) || known->openmp)
            return at.function;
        if (!in_user_mode && code_kind_of(profile, at.function) != KIND_KERNEL)
            in_user_mode = at.function;
    }
    return in_user_mode ? in_user_mode : profile_leaf(profile, stack)->function;
}

static struct cause find_cause(struct profile *profile, struct runtime_index *index,
                               uint32_t object, uint32_t stack)
{
    const struct profile_wait_object *recorded = &profile->wait_objects.at[object];
    struct cause cause = {*recorded->kind ? recorded->kind : "unknown"};
    bool is_futex = recorded->address != 0, in_openmp = false, is_raw_call = false;
    const struct runtime_function *told = NULL;
    struct climb at = {stack};
    while (!cause.function && climb_next(profile, &at)) {
        const struct runtime_function *known = runtime_function_of(index, at.function);
        in_openmp |= known->openmp;
        is_raw_call |= g_str_equal(name_of(profile, at.function), "syscall");
        // A condition takes its mutex again, so the innermost decides; but OpenMP's barriers are
        // built on conditions.
        if (known->wait_kind && (!told || known->openmp))
            told = known;
        if (is_program(profile, index, at.function))
            cause.function = at.function;
    }
    if (is_futex && in_openmp && !(told && told->openmp)) {
        cause.kind = "barrier";
    } else if (is_futex && told) {
        cause.kind = told->wait_kind;
        cause.futex_offset = told->futex_offset;
    } else if (is_futex && is_raw_call) {
        // The recorder took the arguments for glibc's, which does not call this way.
        cause.kind = "futex";
    }
    static const char *const building_blocks[] = {"futex", "semaphore", "condition",
                                                  "poll",  "sleep",     NULL};
    if (cause.function && g_strv_contains(building_blocks, cause.kind))
        cause.lock_function = find_own_lock(profile, at);
    // An interpreter's own code is not the caller meant either.
    for (at = (struct climb){stack}; climb_next(profile, &at);) {
        if (code_kind_of(profile, at.function) == KIND_INTERPRETED) {
            cause.function = at.function;
            break;
        }
    }
    if (!cause.function)
        cause.function = library_caller(profile, index, stack);
    return cause;
}

// A condition or a read-write lock has two futex words, side by side.
static uint64_t object_start(uint64_t futex, const struct cause *cause)
{
    return cause->futex_offset ? (futex - cause->futex_offset) & -OBJECT_ALIGNMENT : futex;
}

static char *variable_name(const struct profile_wait_object *object, const struct cause *cause)
{
    const char *plus = g_strrstr(object->name, "+0x");
    if (!plus || !object->address)
        return g_strdup(object->name);
    uint64_t offset = g_ascii_strtoull(plus + 1, NULL, 16);
    offset -= MIN(offset, object->address - object_start(object->address, cause));
    int length = (int)(plus - object->name);
    return offset ? g_strdup_printf("%.*s+%#" PRIx64, length, object->name, offset)
                  : g_strndup(object->name, length);
}

// `first_users` remembers the name given to each address, and may be NULL.
static char *object_name(const struct profile *profile, uint32_t id, const struct cause *cause,
                         GHashTable *first_users)
{
    const struct profile_wait_object *object = &profile->wait_objects.at[id];
    if (*object->name || !object->address)
        return variable_name(object, cause);
    uint64_t address = object_start(object->address, cause);
    g_autofree char *key = g_strdup_printf("%u %" PRIx64, object->pid, address);
    uint32_t first = first_users ? GPOINTER_TO_UINT(g_hash_table_lookup(first_users, key)) : 0;
    if (first_users && !first)
        g_hash_table_insert(first_users, g_steal_pointer(&key), GUINT_TO_POINTER(cause->function));
    return g_strdup_printf("%#" PRIx64 " (%s)", address,
                           name_of(profile, first ? first : cause->function));
}

char *wait_object_name(struct profile *profile, uint32_t object, uint32_t stack)
{
    AUTO_RUNTIME_INDEX index = runtime_index_create(profile);
    struct cause cause = find_cause(profile, index, object, stack);
    return object_name(profile, object, &cause, NULL);
}

struct grouping {
    struct profile *profile;
    struct runtime_index *index;
    GPtrArray *groups;
    GHashTable *by_key, *first_users;
    struct pairs sites; // (object, stack), whose `uses` is its group's index plus one
    struct pairs paths; // (site, waker), whose `uses` is its index in the group plus one
};

static void group_free(void *item)
{
    struct wait_group *group = item;
    g_free(group->object);
    g_hash_table_unref(group->threads);
    g_array_unref(group->paths);
    g_free(group);
}

static uint32_t place_of_group(struct grouping *grouping, uint32_t object, uint32_t stack)
{
    static const char *const locks[] = {"mutex", "rwlock", "file-lock", NULL};
    static const char *const streams[] = {"pipe:", "anon_inode:", "/dev/pts/", "/dev/tty"};
    struct cause cause = find_cause(grouping->profile, grouping->index, object, stack);
    g_autofree char *name = object_name(grouping->profile, object, &cause, grouping->first_users);
    g_autofree char *key =
        g_strdup_printf("%u %u %s\n%s", cause.function, cause.lock_function, cause.kind, name);
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(grouping->by_key, key));
    if (place)
        return place;
    struct wait_group group = {
        .kind = cause.kind,
        .function = cause.function,
        .lock_function = cause.lock_function,
        .is_lock = cause.lock_function || g_strv_contains(locks, cause.kind),
        .is_storage = g_str_equal(cause.kind, "io") || g_str_equal(cause.kind, "page-fault"),
        .threads = g_hash_table_new(NULL, NULL),
        .paths = g_array_new(FALSE, FALSE, sizeof(struct wait_path)),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        group.is_storage &= !g_str_has_prefix(name, streams[i]);
    group.object = g_steal_pointer(&name);
    g_ptr_array_add(grouping->groups, g_memdup2(&group, sizeof(group)));
    g_hash_table_insert(grouping->by_key, g_steal_pointer(&key),
                        GUINT_TO_POINTER(grouping->groups->len));
    return grouping->groups->len;
}

static void add_wait(const struct sample *wait, void *context)
{
    struct grouping *grouping = context;
    const struct wait_detail *detail = &wait->series->waits.at[wait->row];
    uint32_t stack = series_stack(wait->series, wait->row);
    uint32_t site_id = pairs_intern(&grouping->sites, detail->object, stack);
    struct pair *site = pairs_at(&grouping->sites, site_id);
    if (!site->uses)
        site->uses = place_of_group(grouping, detail->object, stack);
    struct wait_group *group = grouping->groups->pdata[site->uses - 1];
    group->wait_ns += wait->weight.ns;
    group->count += wait->weight.events;
    g_hash_table_add(group->threads, GUINT_TO_POINTER(wait->thread));

    uint32_t waker = pairs_intern(&grouping->paths, site->uses,
                                  (uint64_t)wait->stack << 32 | detail->waker_stack);
    struct pair *known = pairs_at(&grouping->paths, waker);
    if (!known->uses) {
        struct wait_path first = {wait->stack, detail->waker_thread, detail->waker_stack};
        known->uses = g_array_append_val(group->paths, first)->len;
    }
    struct wait_path *path = &g_array_index(group->paths, struct wait_path, known->uses - 1);
    path->wait_ns += wait->weight.ns;
    path->count += wait->weight.events;
}

static int longest_path_first(const void *left, const void *right)
{
    const struct wait_path *a = left, *b = right;
    return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

static int longest_group_first(const void *left, const void *right)
{
    const struct wait_group *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

GPtrArray *wait_groups(const struct selection *selection)
{
    AUTO_SELECTION waits = selection_like(selection, METRIC_WAIT, 0);
    AUTO_RUNTIME_INDEX index = runtime_index_create(selection->profile);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) first_users =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    struct grouping grouping = {selection->profile, index, groups, by_key, first_users};
    pairs_init(&grouping.sites, 1);
    pairs_init(&grouping.paths, 1);
    selection_walk(waits, add_wait, &grouping);
    pairs_deinit(&grouping.sites);
    pairs_deinit(&grouping.paths);
    for (unsigned i = 0; i < groups->len; i++) {
        struct wait_group *group = groups->pdata[i];
        g_array_sort(group->paths, longest_path_first);
        if (group->lock_function)
            group->lock_caller = named_caller(
                selection->profile, g_array_index(group->paths, struct wait_path, 0).stack,
                group->lock_function);
    }
    g_ptr_array_sort(groups, longest_group_first);
    return groups;
}
