#include "events/catalogue.h"

#include <string.h>

#include "base/text.h"
#include "events/generic.h"
#include "events/vendor.h"
#include "host/files.h"

#define MOST_SUGGESTIONS 3

static void entry_free(void *data)
{
    struct catalogue_entry *entry = data;
    g_free(entry->name);
    g_free(entry->description);
    g_free(entry);
}

// Takes over the name and the description.
static void add(GPtrArray *entries, char *name, const char *kind, char *description)
{
    struct catalogue_entry entry = {name, kind, description};
    g_ptr_array_add(entries, g_memdup2(&entry, sizeof entry));
}

struct vendor_context {
    const struct family *family;
    GPtrArray *entries;
};

static void add_vendor(const char *name, const char *description, void *data)
{
    const struct vendor_context *context = data;
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(context->family, i)); i++)
        if (event->raw_code && event_names_equal(event->name, name))
            return;
    add(context->entries, g_strdup(name), "vendor", g_strdup(description));
}

static void add_pmus(const struct machine *machine, GPtrArray *entries)
{
    g_auto(GStrv) pmus = machine_pmus(machine);
    for (char **pmu = pmus; *pmu; pmu++) {
        g_auto(GStrv) names = machine_pmu_events(machine, *pmu);
        for (char **name = names; *name; name++) {
            g_autofree char *file = g_strconcat("events/", *name, NULL);
            g_autofree char *terms = machine_pmu_file(machine, *pmu, file);
            add(entries, g_strdup_printf("%s/%s/", *pmu, *name), "pmu",
                g_strdup_printf("The kernel's name for %s", terms ?: "an event"));
        }
    }
}

static void add_tracepoints(const struct machine *machine, GPtrArray *entries)
{
    g_autofree char *folder = machine_tracepoint_folder(machine);
    g_auto(GStrv) systems = folder ? host_list("%s", folder) : NULL;
    for (char **system = systems; system && *system; system++) {
        g_auto(GStrv) names = host_list("%s/%s", folder, *system);
        for (char **name = names; *name; name++)
            if (host_read_number(0, "%s/%s/%s/id", folder, *system, *name))
                add(entries, g_strdup_printf("%s:%s", *system, *name), "tracepoint",
                    g_strdup_printf("A tracepoint in the kernel's %s code", *system));
    }
}

GPtrArray *catalogue_read(const struct machine *machine)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
    for (const struct generic_event *event = generic_events(); event->name; event++)
        add(entries, g_strdup(event->name),
            event->type == PERF_TYPE_HARDWARE   ? "hardware"
            : event->type == PERF_TYPE_SOFTWARE ? "software"
                                                : "cache",
            g_strdup(event->description));
    add_pmus(machine, entries);
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(machine->family, i)); i++)
        if (event->raw_code)
            add(entries, g_strdup(event->name), "vendor", g_strdup(event->description));
    vendor_list(add_vendor, &(struct vendor_context){machine->family, entries});
    add_tracepoints(machine, entries);
    return entries;
}

char *catalogue_near(const struct machine *machine, const char *name)
{
    g_autoptr(GPtrArray) entries = catalogue_read(machine);
    unsigned limit = MAX(2, strlen(name) / 4);
    g_autofree unsigned *distances = g_new(unsigned, entries->len);
    unsigned nearest = limit;
    for (unsigned i = 0; i < entries->len; i++) {
        const char *known = ((struct catalogue_entry *)entries->pdata[i])->name;
        distances[i] = text_distance(known, name);
        if (strlen(name) > 2 && strcasestr(known, name))
            distances[i] = MIN(distances[i], limit);
        nearest = MIN(nearest, distances[i]);
    }
    GString *phrase = g_string_new(NULL);
    unsigned found = 0;
    for (unsigned distance = nearest; distance <= MIN(nearest + 1, limit); distance++)
        for (unsigned i = 0; i < entries->len; i++)
            if (distances[i] == distance && found++ < MOST_SUGGESTIONS)
                g_string_append_printf(phrase, "%s%s", phrase->len ? " or " : "",
                                       ((struct catalogue_entry *)entries->pdata[i])->name);
    return g_string_free(phrase, !found);
}
