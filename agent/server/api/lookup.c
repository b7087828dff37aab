// From a request's id to files: a result in the folder, a segment, or a range of segments.
#include "server/api/api.h"
#include "server/continuous/segments.h"

#define DEFAULT_RANGE_S (15 * 60)
// About how much larger a result is in memory than on disk.
#define LOADED_SIZE_FACTOR 8

struct error *lookup_file(const struct agent *agent, const char *id, struct fileset **out)
{
    AUTO_ERROR error = fileset_find(agent->folder, id, out);
    if (error && error->code == CODE_NOT_FOUND && segments_find(agent->folder, id, out))
        return NULL;
    return g_steal_pointer(&error);
}

// A file that a user named like the continuous recording keeps its id, but for a range.
static bool means_range(const struct agent *agent, const char *id, const struct query *query)
{
    if (!g_str_equal(id, CONTINUOUS_ID))
        return false;
    AUTO_FILESET namesake = NULL;
    error_free(fileset_find(agent->folder, id, &namesake));
    return !namesake || (query->since_unix_s && agent->continuous);
}

static double end_of_range(const struct query *query)
{
    return query->until_unix_s ? query->until_unix_s : unix_now_s();
}

struct error *lookup_to_read(const struct agent *agent, const char *id, struct query *query,
                             struct fileset **out)
{
    if (!means_range(agent, id, query))
        return lookup_file(agent, id, out);
    bool slides = !query->since_unix_s && !query->until_unix_s;
    if (!query->since_unix_s)
        query->since_unix_s = MAX(end_of_range(query) - DEFAULT_RANGE_S, 1);
    AUTO_FILESET files = NULL;
    TRY(segments_in_range(agent->folder, query->since_unix_s, end_of_range(query), &files));
    if (files->paths->len > 1 &&
        files->bytes * LOADED_SIZE_FACTOR > agent->options->cache_limit_bytes)
        return error_new(CODE_TOO_LARGE, "ask for a shorter range, or raise --cache-limit",
                         "the %u segments of that range would not fit in the agent's memory limit",
                         files->paths->len);
    files->live |= slides;
    *out = g_steal_pointer(&files);
    return NULL;
}

struct error *lookup_to_download(const struct agent *agent, const char *id,
                                 const struct query *query, struct fileset **out)
{
    if (!means_range(agent, id, query))
        return lookup_file(agent, id, out);
    if (!query->since_unix_s)
        return segments_latest(agent->folder, end_of_range(query), out);
    return segments_only(agent->folder, query->since_unix_s, end_of_range(query), out);
}
