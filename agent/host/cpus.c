#include "host/cpus.h"

#include <unistd.h>

#include "host/files.h"

#define MOST_CPUS 65536

GArray *cpus_parse(const char *list)
{
    if (!list)
        return NULL;
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    guint64 lowest = 0;
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
        guint64 first = 0;
        guint64 last = 0;
        if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, lowest, MOST_CPUS, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, MOST_CPUS - 1, &last, NULL))
            return NULL;
        for (uint32_t cpu = first; cpu <= last; cpu++)
            g_array_append_val(cpus, cpu);
        lowest = last + 1;
    }
    return g_steal_pointer(&cpus);
}

char *cpus_format(const GArray *cpus)
{
    GString *text = g_string_new(NULL);
    const uint32_t *numbers = (const uint32_t *)cpus->data;
    for (unsigned first = 0, last = 0; first < cpus->len; first = ++last) {
        while (last + 1 < cpus->len && numbers[last + 1] == numbers[last] + 1)
            last++;
        g_string_append_printf(text, "%s%u", first ? "," : "", numbers[first]);
        if (last > first)
            g_string_append_printf(text, "-%u", numbers[last]);
    }
    return g_string_free(text, FALSE);
}

// A sandbox may hide /sys, and then the C library's count is the best there is.
static GArray *read_set(const char *name, int count_setting)
{
    g_autofree char *list = host_read("/sys/devices/system/cpu/%s", name);
    if (!list)
        list = g_strdup_printf("0-%ld", sysconf(count_setting) - 1);
    return cpus_parse(list);
}

GArray *cpus_online(void)
{
    return read_set("online", _SC_NPROCESSORS_ONLN);
}

uint32_t cpus_possible_count(void)
{
    g_autoptr(GArray) cpus = read_set("possible", _SC_NPROCESSORS_CONF);
    return g_array_index(cpus, uint32_t, cpus->len - 1) + 1;
}

bool cpus_contain(const GArray *cpus, uint32_t cpu)
{
    for (unsigned i = 0; cpus && i < cpus->len; i++)
        if (g_array_index(cpus, uint32_t, i) == cpu)
            return true;
    return !cpus;
}
