#include "server/results/store.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/locked.h"

#define PARTS_OF_MACHINE_MEMORY 4
#define MOST_ENTRIES 64 // each holds a descriptor
#define UNUSED_LIFETIME_NS (NS_PER_S * 5 * 60)

struct store_entry {
    struct store *store;
    char *key;
    char *first_path;
    // Under the store's lock.
    unsigned users;
    uint64_t used_ns;
    uint64_t bytes;
    // Under this one.
    GMutex lock;
    struct profile *profile;
    char *identity;
    char *growth;
};

struct store {
    uint64_t limit_bytes;
    GMutex lock;
    GQueue entries; // the least recently used first
    uint64_t bytes;
};

struct store *store_create(uint64_t limit_bytes)
{
    struct store *store = g_new0(struct store, 1);
    store->limit_bytes = limit_bytes;
    return store;
}

static void entry_free(void *data)
{
    struct store_entry *entry = data;
    profile_destroy(entry->profile);
    g_free(entry->key);
    g_free(entry->first_path);
    g_free(entry->identity);
    g_free(entry->growth);
    g_free(entry);
}

void store_destroy(struct store *store)
{
    g_queue_clear_full(&store->entries, entry_free);
    g_free(store);
}

static int compare_key(const void *entry, const void *key)
{
    return strcmp(((const struct store_entry *)entry)->key, key);
}

static char *key_of(const struct fileset *files)
{
    return g_strdup_printf("%s/%u %s", files->id, files->paths->len,
                           (char *)files->paths->pdata[0]);
}

static struct store_entry *use_entry(struct store *store, const struct fileset *files)
{
    const char *first = files->paths->pdata[0];
    g_autofree char *key = key_of(files);
    LOCKED(&store->lock);
    GList *link = g_queue_find_custom(&store->entries, key, compare_key);
    struct store_entry *entry = link ? link->data : g_new0(struct store_entry, 1);
    if (link)
        g_queue_delete_link(&store->entries, link);
    else
        *entry = (struct store_entry){store, g_steal_pointer(&key), g_strdup(first)};
    g_queue_push_tail(&store->entries, entry);
    entry->users++;
    return entry;
}

static uint64_t largest_profile_bytes(const struct store *store)
{
    uint64_t machine_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return MAX(store->limit_bytes, machine_bytes / PARTS_OF_MACHINE_MEMORY);
}

// A file that changes while nobody records it may have been replaced by a copy, so it is read anew.
static struct error *refresh(struct store_entry *entry, const struct fileset *files)
{
    const struct profile *held = entry->profile;
    bool same = held && strcmp(entry->identity, files->identity->str) == 0;
    bool growing = same && (held->state == PROFILE_RECORDING || held->state == PROFILE_PAUSED);
    if (same && !growing && strcmp(entry->growth, files->growth->str) == 0)
        return NULL;
    g_free(entry->identity);
    g_free(entry->growth);
    entry->identity = g_strdup(files->identity->str);
    entry->growth = g_strdup(files->growth->str);
    if (growing)
        return profile_update(entry->profile);
    g_clear_pointer(&entry->profile, profile_destroy);
    return profile_open_within(files->id, (const char *const *)files->paths->pdata,
                               files->paths->len, largest_profile_bytes(entry->store),
                               &entry->profile);
}

struct error *store_borrow(struct store *store, const struct fileset *files, struct loan *loan)
{
    struct store_entry *entry = use_entry(store, files);
    g_mutex_lock(&entry->lock);
    struct error *error = refresh(entry, files);
    if (error)
        g_clear_pointer(&entry->profile, profile_destroy);
    *loan = (struct loan){entry->profile, entry};
    if (!error)
        return NULL;
    store_return(loan);
    return error->code == CODE_TOO_LARGE
               ? error_with_fix(error, "download it and open it elsewhere, or raise --cache-limit")
               : error;
}

// Always in one order, or two threads could each hold the profile that the other waits for.
struct error *store_borrow_both(struct store *store, const struct fileset *first,
                                const struct fileset *second, struct loan *first_loan,
                                struct loan *second_loan)
{
    g_autofree char *first_key = key_of(first), *second_key = key_of(second);
    int order = strcmp(first_key, second_key);
    if (order > 0)
        TRY(store_borrow(store, second, second_loan));
    TRY(store_borrow(store, first, first_loan));
    if (order < 0)
        return store_borrow(store, second, second_loan);
    if (order == 0)
        second_loan->profile = first_loan->profile;
    return NULL;
}

// The newest stays even if it alone is over the limit, or every request would load it again.
static bool is_surplus(const struct store *store, const struct store_entry *entry)
{
    return !entry->bytes ||
           (entry != store->entries.tail->data &&
            (store->bytes > store->limit_bytes || store->entries.length > MOST_ENTRIES));
}

static bool is_stale(G_GNUC_UNUSED const struct store *store, const struct store_entry *entry)
{
    return entry->used_ns + UNUSED_LIFETIME_NS < clock_now_ns() ||
           access(entry->first_path, F_OK) < 0;
}

static void drop_if(struct store *store,
                    bool (*unwanted)(const struct store *store, const struct store_entry *entry))
{
    GList *dropped = NULL;
    g_mutex_lock(&store->lock);
    for (GList *link = store->entries.head, *next; link; link = next) {
        struct store_entry *entry = link->data;
        next = link->next;
        if (entry->users || !unwanted(store, entry))
            continue;
        store->bytes -= entry->bytes;
        g_queue_delete_link(&store->entries, link);
        dropped = g_list_prepend(dropped, entry);
    }
    g_mutex_unlock(&store->lock);
    if (dropped) {
        g_list_free_full(dropped, entry_free);
        malloc_trim(0);
    }
}

void store_return(struct loan *loan)
{
    struct store_entry *entry = loan->entry;
    if (!entry)
        return;
    struct store *store = entry->store;
    uint64_t bytes = entry->profile ? profile_memory_bytes(entry->profile) + sizeof *entry : 0;
    *loan = (struct loan){0};
    g_mutex_lock(&store->lock);
    store->bytes += bytes - entry->bytes;
    entry->bytes = bytes;
    entry->used_ns = clock_now_ns();
    entry->users--;
    g_mutex_unlock(&entry->lock);
    g_mutex_unlock(&store->lock);
    drop_if(store, is_surplus);
}

void store_sweep(struct store *store)
{
    drop_if(store, is_stale);
}

uint64_t store_bytes(struct store *store)
{
    LOCKED(&store->lock);
    return store->bytes;
}
