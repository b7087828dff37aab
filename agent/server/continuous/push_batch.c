#include "server/continuous/push_batch.h"

#include <string.h>

#include "host/container.h"
#include "host/platform.h"
#include "server/api/exported.h"

struct service {
    char *name;
    char *container;
    GArray *pids;
};

static void service_free(void *data)
{
    struct service *service = data;
    g_free(service->name);
    g_free(service->container);
    g_array_unref(service->pids);
    g_free(service);
}

static void add_process(GHashTable *services, const struct profile_thread *thread)
{
    g_autofree char *id = container_id_of(thread->pid);
    // Kernel workers are "kworker/0:1-events" and the like, which would be a service each.
    g_autofree char *name = g_strndup(thread->process_name, strcspn(thread->process_name, "/"));
    g_autofree char *key = g_strconcat(id ? id : "", "/", name, NULL);
    struct service *service = g_hash_table_lookup(services, key);
    if (!service) {
        service = g_new(struct service, 1);
        *service =
            (struct service){g_strdup(*name ? name : "unknown"), id ? container_label(id) : NULL,
                             g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        g_hash_table_insert(services, g_steal_pointer(&key), service);
    }
    g_array_append_val(service->pids, thread->pid);
}

// A process that has exec'd belongs to the service of its latest thread, so no sample goes twice.
static struct error *find_services(struct profile *profile, const struct query *query,
                                   GHashTable *services)
{
    AUTO_SELECTION selection = NULL;
    TRY(selection_create(profile, query, 0, &selection));
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    const GArray *sums = selection_sums(selection, BY_THREAD);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct profile_thread *thread =
            &profile->threads.at[g_array_index(sums, struct keyed_sum, i).key];
        const struct profile_thread *other =
            g_hash_table_lookup(latest, GUINT_TO_POINTER(thread->pid));
        if (!other || other->start_ns < thread->start_ns)
            g_hash_table_insert(latest, GUINT_TO_POINTER(thread->pid), (void *)thread);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, latest);
    for (void *thread; g_hash_table_iter_next(&all, NULL, &thread);)
        add_process(services, thread);
    return NULL;
}

static json_t *labels_of(const struct service *service, const GPtrArray *given)
{
    g_autoptr(json_t) values = json_pack("{s:s,s:o,s:s}", "__name__", "process_cpu", "service_name",
                                         json_text(service->name), "host", platform_get()->host);
    if (service->container)
        json_object_set_new(values, "container", json_text(service->container));
    for (unsigned i = 0; given && i < given->len; i++) {
        g_auto(GStrv) label = g_strsplit(given->pdata[i], "=", 2);
        json_object_set_new(values, label[0], json_text(label[1]));
    }
    json_t *labels = json_array();
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        json_array_append_new(labels, json_pack("{s:s,s:O}", "name", json_object_iter_key(at),
                                                "value", json_object_iter_value(at)));
    return labels;
}

struct error *push_batch(struct profile *profile, double since_unix_s, double until_unix_s,
                         const GPtrArray *labels, char **body)
{
    const struct export_format *pprof = NULL;
    TRY(export_find("pprof", &pprof));
    struct query query = QUERY_DEFAULTS;
    query.since_unix_s = since_unix_s;
    query.until_unix_s = until_unix_s;
    g_autoptr(GHashTable) services =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, service_free);
    TRY(find_services(profile, &query, services));

    json_t *series = json_array();
    g_autoptr(json_t) request = json_pack("{s:o}", "series", series);
    GHashTableIter all;
    g_hash_table_iter_init(&all, services);
    for (struct service *service; g_hash_table_iter_next(&all, NULL, (void **)&service);) {
        g_autoptr(GBytes) bytes = NULL;
        query.pids = service->pids;
        TRY(export_to_bytes(pprof, profile, &query, &bytes));
        g_autofree char *encoded =
            g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        // The id lets the server recognise a profile that a retry brings twice.
        g_autofree char *id = g_uuid_string_random();
        json_array_append_new(series,
                              json_pack("{s:o,s:[{s:s,s:s}]}", "labels", labels_of(service, labels),
                                        "samples", "ID", id, "rawProfile", encoded));
    }
    *body = json_array_size(series) ? json_dumps(request, JSON_COMPACT) : NULL;
    return NULL;
}
