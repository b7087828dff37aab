#include "server/continuous/segments.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "result/file.h"

#define PREFIX "segment-"
#define TIME_DIGITS 13 // of milliseconds since 1970
#define MS_PER_S 1000.0
// A file's time of writing comes from a coarse clock, and that of one which is still growing lags.
#define WRITING_LAG_S 1.5

static char *folder_of(const char *results_folder)
{
    return g_build_filename(results_folder, CONTINUOUS_ID, NULL);
}

// Others may be able to write to the results folder, and a link there must not aim our deletions.
static bool is_own_folder(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static struct error *make_folder(const char *folder)
{
    if (mkdir(folder, 0700) < 0 && errno != EEXIST)
        return error_new(CODE_IO, "let the agent write to its results folder", "cannot make %s: %m",
                         folder);
    if (!is_own_folder(folder))
        return error_new(CODE_CONFLICT, "move it away, or choose another folder with --results",
                         "%s is not a folder of the agent's own user", folder);
    return NULL;
}

struct error *segments_take_folder(const char *results_folder, int *fd)
{
    g_autofree char *folder = folder_of(results_folder);
    TRY(make_folder(folder));
    AUTO_FD int opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(opened, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_new(CODE_CONFLICT, "stop that one, or choose another folder with --results",
                         "another agent is recording into %s, so every sample would count twice",
                         folder);
    *fd = g_steal_fd(&opened);
    return NULL;
}

struct error *segments_new_path(const char *results_folder, unsigned series, char **path)
{
    g_autofree char *folder = folder_of(results_folder);
    TRY(make_folder(folder));
    g_autofree char *id = g_strdup_printf(PREFIX "%.0f-%u", unix_now_s() * MS_PER_S, series);
    *path = result_path(folder, id);
    return NULL;
}

static bool is_segment_id(const char *id)
{
    int time_end = 0, end = 0;
    sscanf(id, PREFIX "%*[0-9]%n-%*[0-9]%n", &time_end, &end);
    return time_end == strlen(PREFIX) + TIME_DIGITS && end && !id[end];
}

bool segments_find(const char *results_folder, const char *id, struct fileset **out)
{
    g_autofree char *folder = folder_of(results_folder);
    if (!is_segment_id(id) || !is_own_folder(folder))
        return false;
    AUTO_ERROR error = fileset_find(folder, id, out);
    return !error;
}

static void segment_clear(void *segment)
{
    g_free(((struct segment *)segment)->path);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct segment *)a)->path, ((const struct segment *)b)->path);
}

GArray *segments_list(const char *results_folder)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
    g_array_set_clear_func(segments, segment_clear);
    g_autofree char *folder = folder_of(results_folder);
    g_autoptr(GPtrArray) entries = NULL;
    if (is_own_folder(folder))
        error_free(result_list(folder, &entries));
    for (unsigned i = 0; entries && i < entries->len; i++) {
        struct result_entry *entry = entries->pdata[i];
        if (!entry->bytes || !is_segment_id(entry->id))
            continue;
        struct segment segment = {
            .path = g_steal_pointer(&entry->path),
            .since_unix_s = g_ascii_strtod(entry->id + strlen(PREFIX), NULL) / MS_PER_S,
            .until_unix_s = seconds_from_ns(entry->modified_unix_ns),
            .bytes = entry->bytes,
        };
        g_array_append_val(segments, segment);
    }
    g_array_sort(segments, compare_paths);
    return segments;
}

static bool is_live(const struct segment *segment)
{
    AUTO_FILESET files = fileset_peek(segment->path);
    return files->live;
}

double segments_written_until(const char *results_folder)
{
    // A recorder that has been silent for longer is not waited for.
    const double patience_s = 60;
    g_autoptr(GArray) segments = segments_list(results_folder);
    double now_unix_s = unix_now_s(), until_unix_s = now_unix_s;
    for (unsigned i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        if (segment->until_unix_s > now_unix_s - patience_s && is_live(segment))
            until_unix_s = MIN(until_unix_s, segment->until_unix_s);
    }
    return until_unix_s;
}

void segments_prune(const char *results_folder, double oldest_unix_s, uint64_t most_bytes)
{
    g_autoptr(GArray) segments = segments_list(results_folder);
    uint64_t newer_bytes = 0;
    for (unsigned i = segments->len; i-- > 0;) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        newer_bytes += segment->bytes;
        if ((segment->until_unix_s < oldest_unix_s || newer_bytes > most_bytes) &&
            !is_live(segment))
            unlink(segment->path);
    }
}

static char *local_time(double unix_s)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((int64_t)unix_s);
    return time ? g_date_time_format(time, "%F %T %Z") : g_strdup("?");
}

static struct error *nothing_in_range(const GArray *segments)
{
    if (!segments->len)
        return error_new(CODE_NOT_FOUND, "start the agent with --continuous",
                         "this agent has no continuous recording");
    g_autofree char *first = local_time(g_array_index(segments, struct segment, 0).since_unix_s);
    g_autofree char *last =
        local_time(g_array_index(segments, struct segment, segments->len - 1).until_unix_s);
    return error_new(
        CODE_FILTER_EMPTY,
        "give since and until in Unix seconds; GET /api/v1/continuous lists what is kept",
        "nothing was recorded in that range: what is kept runs from %s to %s", first, last);
}

struct error *segments_in_range(const char *results_folder, double since_unix_s,
                                double until_unix_s, struct fileset **out)
{
    g_autoptr(GArray) segments = segments_list(results_folder);
    AUTO_FILESET files = fileset_create(CONTINUOUS_ID);
    double covered_unix_s = 0; // by the segments before this one, in the range or not
    for (unsigned i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        double gap_s = MIN(segment->since_unix_s, until_unix_s) - MAX(covered_unix_s, since_unix_s);
        if (i && gap_s > WRITING_LAG_S)
            files->gap_s += gap_s;
        covered_unix_s = MAX(covered_unix_s, segment->until_unix_s);
        if (segment->since_unix_s > until_unix_s ||
            segment->until_unix_s + WRITING_LAG_S < since_unix_s)
            continue;
        AUTO_ERROR error = fileset_add(files, segment->path);
        if (error && error->code != CODE_NOT_FOUND)
            return g_steal_pointer(&error);
    }
    if (!files->paths->len)
        return nothing_in_range(segments);
    *out = g_steal_pointer(&files);
    return NULL;
}

static struct error *open_segment(const struct segment *segment, struct fileset **out)
{
    g_autofree char *folder = g_path_get_dirname(segment->path), *id = result_id(segment->path);
    return fileset_find(folder, id, out);
}

struct error *segments_only(const char *results_folder, double since_unix_s, double until_unix_s,
                            struct fileset **out)
{
    g_autoptr(GArray) segments = segments_list(results_folder);
    const struct segment *first = NULL, *last = NULL;
    for (unsigned i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        if (segment->since_unix_s <= until_unix_s && segment->until_unix_s >= since_unix_s) {
            first = first ?: segment;
            last = segment;
        }
    }
    if (first == last)
        return first ? open_segment(first, out) : nothing_in_range(segments);
    g_autofree char *first_id = result_id(first->path), *last_id = result_id(last->path);
    return error_new(
        CODE_USAGE,
        "download each by its id, which GET /api/v1/continuous lists, or export the range",
        "that range lies in several files, from %s to %s", first_id, last_id);
}

struct error *segments_latest(const char *results_folder, double unix_s, struct fileset **out)
{
    g_autoptr(GArray) segments = segments_list(results_folder);
    for (unsigned i = segments->len; i-- > 0;)
        if (g_array_index(segments, struct segment, i).since_unix_s <= unix_s)
            return open_segment(&g_array_index(segments, struct segment, i), out);
    return nothing_in_range(segments);
}
