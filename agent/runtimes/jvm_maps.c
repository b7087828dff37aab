#include "runtimes/jvm_maps.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "runtimes/jit_files.h"
#include "runtimes/jvm.h"

#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (8 * NS_PER_S)
// Even for new code, the pause is this many times as long as the last answer took.
#define PAUSE_PER_ANSWER 20

struct jvm_maps {
    struct jit_owner owner;
    struct code_map *map;
    bool *was_asked;

    struct jvm_request *request;
    bool had_file, was_refused;
    bool ran_code, ran_unnamed_code; // since it was last asked
    uint64_t asked_ns, pause_ns, shortest_pause_ns;
};

struct jvm_maps *jvm_maps_create(struct jit_owner owner, struct code_map *map, bool *was_asked)
{
    struct jvm_maps *maps = g_new(struct jvm_maps, 1);
    *maps = (struct jvm_maps){owner,
                              map,
                              was_asked,
                              .asked_ns = owner.process->start_ns,
                              .pause_ns = FIRST_PAUSE_NS,
                              .shortest_pause_ns = FIRST_PAUSE_NS};
    // A snapshot from before the recording is too old to trust.
    if (!owner.process->start_ns)
        maps->owner.since_ns = clock_now_ns();
    return maps;
}

void jvm_maps_note_sample(struct jvm_maps *maps, uint64_t time_ns, bool was_named)
{
    maps->ran_code |= time_ns >= maps->asked_ns;
    maps->ran_unnamed_code |= time_ns >= maps->asked_ns && !was_named;
}

static void ask(struct jvm_maps *maps)
{
    if (maps->request || maps->was_refused || maps->owner.process->has_exited)
        return;
    maps->asked_ns = clock_now_ns();
    maps->ran_code = maps->ran_unnamed_code = false;
    maps->pause_ns = MIN(2 * maps->pause_ns, LONGEST_PAUSE_NS);
    maps->had_file = jit_owner_has_perf_map(&maps->owner);
    maps->request = jvm_request_start(maps->owner.process);
}

static void read_snapshot(struct jvm_maps *maps)
{
    AUTO_FD int fd = jit_owner_open_perf_map(&maps->owner);
    if (fd < 0)
        return;
    code_map_clear(maps->map);
    perf_map_read(&(struct jit_file){fd}, true, maps->map);
}

// False if there is no new snapshot.
static bool take_answer(struct jvm_maps *maps)
{
    if (!maps->request)
        return false;
    enum jvm_outcome outcome =
        jvm_request_finish(g_steal_pointer(&maps->request), maps->owner.why_unnamed);
    maps->shortest_pause_ns = PAUSE_PER_ANSWER * (clock_now_ns() - maps->asked_ns);
    maps->was_refused = outcome == JVM_REFUSED;
    if (outcome != JVM_WROTE_MAP)
        return false;
    *maps->was_asked = true;
    read_snapshot(maps);
    // By now the file of one that has ended may be what its user asked it to leave.
    if (!maps->had_file && !maps->owner.process->has_exited)
        jit_owner_remove_files(&maps->owner);
    return true;
}

void jvm_maps_poll(struct jvm_maps *maps)
{
    if (maps->request && jvm_request_is_done(maps->request))
        take_answer(maps);
    uint64_t since_ns = clock_now_ns() - maps->asked_ns;
    if ((maps->ran_code && since_ns >= maps->pause_ns) ||
        (maps->ran_unnamed_code && since_ns >= maps->shortest_pause_ns))
        ask(maps);
}

void jvm_maps_finish(struct jvm_maps *maps, bool lacks_names)
{
    take_answer(maps);
    if (lacks_names)
        ask(maps);
    if (!take_answer(maps) && lacks_names)
        read_snapshot(maps);
    g_free(maps);
}
