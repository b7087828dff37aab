#include "doctor/bundle.h"

#include <glob.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "events/listing.h"
#include "host/files.h"

#define BLOCK 512
#define LONGEST_SETTING 4096

// Where the fields of a ustar header start.
enum {
    TAR_MODE = 100,
    TAR_SIZE = 124,
    TAR_TIME = 136,
    TAR_SUM = 148,
    TAR_TYPE = 156,
    TAR_MAGIC = 257
};

static const char *const settings[] = {
    "/proc/version",
    "/proc/cpuinfo",
    "/proc/sys/kernel/{perf_*,kptr_restrict,nmi_watchdog,unprivileged_bpf_disabled,yama/*}",
    "/proc/self/{status,limits,cgroup,uid_map}",
    "/sys/kernel/security/{lockdown,lsm}",
    "/sys/devices/system/cpu/{online,possible}",
    "/sys/devices/system/clocksource/*/current_clocksource",
    "/sys/bus/event_source/devices/*/{type,cpus,caps/*}",
};

static void add_file(gzFile archive, const char *name, const char *text)
{
    size_t size = strlen(text);
    char header[BLOCK] = {0};
    g_snprintf(header, TAR_MODE, "hotline-doctor/%s", name);
    g_snprintf(header + TAR_MODE, 8, "%07o", 0600);
    g_snprintf(header + TAR_SIZE, 12, "%011zo", size);
    g_snprintf(header + TAR_TIME, 12, "%011llo", (unsigned long long)time(NULL));
    memset(header + TAR_SUM, ' ', 8);
    header[TAR_TYPE] = '0';
    g_snprintf(header + TAR_MAGIC, 9, "ustar%c00", '\0');
    unsigned sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += (unsigned char)header[i];
    g_snprintf(header + TAR_SUM, 7, "%06o", sum);
    gzwrite(archive, header, BLOCK);
    gzwrite(archive, text, size);
    gzwrite(archive, (char[BLOCK]){0}, (BLOCK - size % BLOCK) % BLOCK);
}

static void add_json(gzFile archive, const char *name, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    add_file(archive, name, text);
}

static char *read_settings(void)
{
    GString *all = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        glob_t found = {0};
        glob(settings[i], GLOB_BRACE, NULL, &found);
        for (size_t k = 0; k < found.gl_pathc; k++) {
            g_autofree char *text = host_read_start(found.gl_pathv[k], LONGEST_SETTING, NULL);
            g_string_append_printf(all, "== %s\n%s\n", found.gl_pathv[k], text ?: "(unreadable)\n");
        }
        globfree(&found);
    }
    return g_string_free(all, FALSE);
}

struct error *doctor_write_bundle(int fd, const json_t *report, const char *text, json_t *logs)
{
    gzFile archive = gzdopen(dup(fd), "wb");
    g_autoptr(json_t) events = events_list(NULL);
    g_autofree char *platform = read_settings();
    add_file(archive, "report.txt", text);
    add_json(archive, "report.json", report);
    add_json(archive, "events.json", events);
    add_file(archive, "platform.txt", platform);
    const char *check = NULL;
    json_t *log = NULL;
    json_object_foreach(logs, check, log)
    {
        g_autofree char *name = g_strdup_printf("%s.log", check);
        add_file(archive, name, json_string_value(log));
    }
    gzwrite(archive, (char[2 * BLOCK]){0}, 2 * BLOCK);
    if (gzclose(archive) != Z_OK)
        return error_new(CODE_IO, "free some space, or name another file",
                         "cannot write the bundle: %m");
    return NULL;
}
