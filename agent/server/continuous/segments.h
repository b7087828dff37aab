// The files of the continuous recording. They are ordinary results, in a folder of their own below
// the results and under names of one pattern, so that no result of a user's is ever taken for one.
#pragma once

#include "server/results/fileset.h"

#define CONTINUOUS_ID "continuous"

struct segment {
    char *path;
    double since_unix_s;
    double until_unix_s; // when it was last written
    uint64_t bytes;
};

// Makes the folder if need be, and keeps other agents from recording into it while `fd` is open.
struct error *segments_take_folder(const char *results_folder, int *fd);

// Names a segment that begins now. `series` tells apart those that are recorded at one time.
struct error *segments_new_path(const char *results_folder, unsigned series, char **path);

// False if no segment has this id.
bool segments_find(const char *results_folder, const char *id, struct fileset **out);

// struct segment, in the order in which they began.
GArray *segments_list(const char *results_folder);

// Deletes finished segments, oldest first, until none is older and all together are no larger.
void segments_prune(const char *results_folder, double oldest_unix_s, uint64_t most_bytes);

// Up to when every recorder that is still running has written, which is at most now.
double segments_written_until(const char *results_folder);

// The segments that overlap a range.
struct error *segments_in_range(const char *results_folder, double since_unix_s,
                                double until_unix_s, struct fileset **out);

// The one segment that does. If there are more, the error names them.
struct error *segments_only(const char *results_folder, double since_unix_s, double until_unix_s,
                            struct fileset **out);

// The last segment that had begun by then.
struct error *segments_latest(const char *results_folder, double unix_s, struct fileset **out);

static inline double unix_now_s(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}
