#include "server/live/monitor.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "result/file.h"
#include "server/locked.h"
#include "server/ticker.h"
#include "views/views.h"

#define TICK_NS (NS_PER_S / 4)
#define QUICKLY_LOADED_BYTES (1 << 20)
#define JOINING_NS (2 * NS_PER_S)

// What the clients have been told of one result.
struct watched {
    uint64_t bytes;
    int64_t modified_unix_ns;
    uint64_t seen_tick;
    int follower_fd; // open while it is being recorded
    bool too_large;  // to load
    char *state;
    json_t *told; // its keys are the diagnoses' codes, each with a count
};

struct monitor {
    const char *folder;
    struct store *store;
    struct hub *hub;
    uint64_t tick;

    GMutex lock;
    struct ticker *ticker;
    uint64_t wanted_until_ns;
    GHashTable *watched; // by id; NULL with no client. Once it is set, only the ticker uses it.
};

struct round {
    json_t *news;
    json_t *greeting;
};

static void watched_free(void *data)
{
    struct watched *watched = data;
    fd_clear(&watched->follower_fd);
    g_free(watched->state);
    json_decref(watched->told);
    g_free(watched);
}

static struct watched *watch(GHashTable *table, const char *id)
{
    struct watched *watched = g_hash_table_lookup(table, id);
    if (!watched) {
        watched = g_new(struct watched, 1);
        *watched = (struct watched){.follower_fd = -1, .told = json_object()};
        g_hash_table_insert(table, g_strdup(id), watched);
    }
    return watched;
}

static json_t *message_new(const char *type, const char *id, json_t *fields)
{
    json_t *message = json_pack("{s:s,s:s}", "type", type, "result", id);
    json_object_update(message, fields);
    return message;
}

static json_t *state_message(const char *id, const char *state)
{
    g_autoptr(json_t) fields = json_pack("{s:s}", "state", state);
    return message_new("state", id, fields);
}

// A diagnosis's numbers move as the recording goes on, so it is known by its code: the third with
// one code is news if only two were told.
static void tell_diagnoses(struct watched *watched, const char *id, const json_t *diagnostics,
                           json_t *news, json_t *current)
{
    g_autoptr(json_t) counts = json_object();
    for (size_t i = 0; i < json_array_size(diagnostics); i++) {
        json_t *diagnosis = json_array_get(diagnostics, i);
        const char *code = json_string_value(json_object_get(diagnosis, "code"));
        json_int_t count = json_integer_value(json_object_get(counts, code)) + 1;
        json_object_set_new(counts, code, json_integer(count));
        g_autoptr(json_t) message = message_new("diagnostic", id, diagnosis);
        json_array_append(current, message);
        if (count > json_integer_value(json_object_get(watched->told, code))) {
            json_object_set_new(watched->told, code, json_integer(count));
            json_array_append(news, message);
        }
    }
}

// Whether it is another than before.
static bool note_state(struct watched *watched, const char *state)
{
    g_autofree char *before = watched->state;
    watched->state = g_strdup(state);
    return g_strcmp0(state, before) != 0;
}

// The state comes first while a recording lasts and last when it is over, so that a client can stop
// reading at "finished".
static void tell(struct watched *watched, const char *id, json_t *progress, bool live,
                 struct round *round)
{
    const char *state = json_string_value(json_object_get(progress, "state"));
    bool changed = note_state(watched, state);
    g_autoptr(json_t) stated = state_message(id, state);
    g_autoptr(json_t) current = json_pack("[O]", stated);
    if (changed && live)
        json_array_append(round->news, stated);

    tell_diagnoses(watched, id, json_object_get(progress, "diagnostics"), round->news, current);
    json_object_del(progress, "diagnostics");
    json_object_del(progress, "state");
    g_autoptr(json_t) message = message_new("progress", id, progress);
    json_array_append(round->news, message);
    json_array_append(current, message);

    if (live)
        json_array_extend(round->greeting, current);
    else
        json_array_append(round->news, stated);
}

static void tell_state_alone(struct watched *watched, const struct fileset *files, json_t *news)
{
    g_autoptr(json_t) row = views_list_row(files->paths->pdata[0]);
    const char *state = json_string_value(json_object_get(row, "state"));
    if (!files->live)
        fd_clear(&watched->follower_fd);
    if (json_object_get(row, "error") || !note_state(watched, state))
        return;
    json_array_append_new(news, state_message(files->id, state));
}

static struct error *look_at(struct monitor *monitor, struct watched *watched, const char *id,
                             struct round *round)
{
    AUTO_FILESET files = NULL;
    AUTO_LOAN struct loan loan = {0};
    TRY(fileset_find(monitor->folder, id, &files));
    // Loading a large file that was only copied here would hold up the progress of recordings.
    if (watched->too_large ||
        (!files->live && watched->follower_fd < 0 && files->bytes > QUICKLY_LOADED_BYTES)) {
        tell_state_alone(watched, files, round->news);
        return NULL;
    }
    struct error *error = store_borrow(monitor->store, files, &loan);
    watched->too_large = error && error->code == CODE_TOO_LARGE;
    TRY(error);
    bool live = loan.profile->state == PROFILE_RECORDING || loan.profile->state == PROFILE_PAUSED;
    g_autoptr(json_t) progress = views_progress(loan.profile);
    tell(watched, id, progress, live, round);
    if (!live) {
        fd_clear(&watched->follower_fd);
    } else if (watched->follower_fd < 0) {
        watched->follower_fd = g_steal_fd(&files->fd);
        result_follow(watched->follower_fd, true);
    }
    return NULL;
}

static void note_size(struct watched *watched, const struct result_entry *entry)
{
    watched->bytes = entry->bytes;
    watched->modified_unix_ns = entry->modified_unix_ns;
}

static void look_around(struct monitor *monitor, struct round *round)
{
    g_autoptr(GPtrArray) entries = NULL;
    error_free(result_list(monitor->folder, &entries));
    monitor->tick++;
    for (unsigned i = 0; entries && i < entries->len; i++) {
        const struct result_entry *entry = entries->pdata[i];
        if (!result_id_is_valid(entry->id) || !entry->bytes)
            continue;
        struct watched *watched = watch(monitor->watched, entry->id);
        watched->seen_tick = monitor->tick;
        // A file that cannot be read has no news; the list of results says what is wrong with it.
        if (watched->follower_fd >= 0 || watched->bytes != entry->bytes ||
            watched->modified_unix_ns != entry->modified_unix_ns)
            error_free(look_at(monitor, watched, entry->id, round));
        note_size(watched, entry);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, monitor->watched);
    for (void *id, *watched; g_hash_table_iter_next(&all, &id, &watched);) {
        if (((struct watched *)watched)->seen_tick != monitor->tick) {
            json_array_append_new(round->news, state_message(id, "deleted"));
            g_hash_table_iter_remove(&all);
        }
    }
}

static bool is_wanted(struct monitor *monitor)
{
    LOCKED(&monitor->lock);
    if (monitor->watched && clock_now_ns() > monitor->wanted_until_ns &&
        !hub_clients(monitor->hub)) {
        g_clear_pointer(&monitor->watched, g_hash_table_unref);
        hub_publish(monitor->hub, NULL, NULL);
    }
    return monitor->watched;
}

static void on_tick(void *context)
{
    struct monitor *monitor = context;
    if (!is_wanted(monitor))
        return;
    g_autoptr(json_t) news = json_array();
    g_autoptr(json_t) greeting = json_array();
    look_around(monitor, &(struct round){news, greeting});
    hub_publish(monitor->hub, news, greeting);
}

struct monitor *monitor_start(const char *folder, struct store *store, struct hub *hub)
{
    struct monitor *monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){.folder = folder, .store = store, .hub = hub};
    monitor->ticker = ticker_start("monitor", TICK_NS, on_tick, monitor);
    return monitor;
}

void monitor_stop(struct monitor *monitor)
{
    g_mutex_lock(&monitor->lock);
    struct ticker *ticker = g_steal_pointer(&monitor->ticker);
    g_mutex_unlock(&monitor->lock);
    ticker_stop(ticker);
    on_tick(monitor);
}

void monitor_destroy(struct monitor *monitor)
{
    if (!monitor)
        return;
    ticker_stop(monitor->ticker);
    g_clear_pointer(&monitor->watched, g_hash_table_unref);
    g_free(monitor);
}

static GHashTable *results_at_rest(const char *folder)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, watched_free);
    g_autoptr(GPtrArray) entries = NULL;
    error_free(result_list(folder, &entries));
    for (unsigned i = 0; entries && i < entries->len; i++) {
        const struct result_entry *entry = entries->pdata[i];
        AUTO_FILESET files = NULL;
        error_free(fileset_find(folder, entry->id, &files));
        if (files && files->bytes && !files->live)
            note_size(watch(table, entry->id), entry);
    }
    return table;
}

void monitor_expect_client(struct monitor *monitor)
{
    LOCKED(&monitor->lock);
    monitor->wanted_until_ns = clock_now_ns() + JOINING_NS;
    if (monitor->watched || !monitor->ticker)
        return;
    monitor->watched = results_at_rest(monitor->folder);
    ticker_wake(monitor->ticker);
}

void monitor_wake(struct monitor *monitor)
{
    LOCKED(&monitor->lock);
    if (monitor->ticker)
        ticker_wake(monitor->ticker);
}
