#include "runtimes/jit.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "runtimes/jit_files.h"
#include "runtimes/jit_names.h"
#include "runtimes/jit_owner.h"
#include "runtimes/jvm.h"
#include "runtimes/jvm_maps.h"

enum { MAX_WAITING_ADDRESSES = 256 * 1024 };

// An address that was sampled before it had a name.
struct waiting {
    uint64_t result_addr;
    uint64_t samples;
};

struct jit {
    struct process *process;
    struct jit_settings settings;
    struct function_sink sink;
    struct jit_owner owner;

    struct jit_file perf_map, jitdump;
    struct code_map *listed, *dumped;
    uint64_t perf_map_read_ns, jitdump_ended_ns;
    GHashTable *waiting; // by runtime address
    uint64_t versions_tried;

    struct jvm_maps *jvm; // a running JVM writes its map only when it is asked
    bool lacks_frame_pointers;
};

struct jit *jit_create(struct process *process, const struct jit_settings *settings)
{
    struct jit *jit = g_new(struct jit, 1);
    *jit = (struct jit){
        .process = process,
        .settings = *settings,
        .sink = *settings->sink,
        .owner = jit_owner_of(process, &settings->tally->why_unnamed),
        .perf_map.fd = -1,
        .jitdump.fd = -1,
        .listed = code_map_create(),
        .dumped = code_map_create(),
        .waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    jit->sink.process = process;
    if (settings->kind == RUNTIME_JAVA && process->is_live) {
        jit->jvm = jvm_maps_create(jit->owner, jit->listed, &settings->tally->asked_jvm);
        jit->lacks_frame_pointers = !jvm_flag_is_on(
            process_live_tid(process), process_identity(process), "PreserveFramePointer");
    } else if (process->is_live && !process->start_ns && !jit_owner_has_perf_map(&jit->owner)) {
        jit->perf_map.fd = jit_owner_open_removed_perf_map(&jit->owner);
    }
    return jit;
}

// Also when another file has taken the place of the one that is open.
static void open_perf_map(struct jit *jit)
{
    struct stat file;
    if (jit->perf_map.fd >= 0 && fstat(jit->perf_map.fd, &file) == 0 && file.st_nlink)
        return;
    int fd = jit_owner_open_perf_map(&jit->owner);
    if (fd < 0)
        return;
    fd_clear(&jit->perf_map.fd);
    jit->perf_map = (struct jit_file){fd};
    code_map_clear(jit->listed);
}

static void read_perf_map(struct jit *jit, uint64_t time_ns)
{
    jit->perf_map_read_ns = jit->process->is_live ? clock_now_ns() : UINT64_MAX;
    open_perf_map(jit);
    if (jit->perf_map.fd < 0)
        return;
    uint64_t written_ns = jit->process->is_live ? jit_file_written_ns(jit->perf_map.fd) : 0;
    bool is_ahead = time_ns < written_ns && written_ns < jit->perf_map_read_ns;
    if (is_ahead)
        jit->perf_map_read_ns = written_ns;
    if (!perf_map_read(&jit->perf_map, !is_ahead, jit->listed))
        jit->perf_map_read_ns = time_ns + 1;
}

// A file whose end was seen after `time_ns` holds nothing new about that moment.
static void catch_up(struct jit *jit, uint64_t time_ns)
{
    if (!jit->jvm && time_ns >= jit->perf_map_read_ns)
        read_perf_map(jit, time_ns);
    if (!jit->process->jitdump_path ||
        time_ns < MAX(jit->jitdump_ended_ns, jit->jitdump.next_time_ns))
        return;
    uint64_t now_ns = jit->process->is_live ? clock_now_ns() : UINT64_MAX;
    if (jit->jitdump.fd < 0)
        jit->jitdump.fd = jit_owner_open(&jit->owner, jit->process->jitdump_path);
    if (jit->jitdump.fd < 0 || jitdump_read(&jit->jitdump, time_ns, jit->dumped))
        jit->jitdump_ended_ns = now_ns;
}

static struct code_range *find_code(const struct jit *jit, uint64_t runtime_addr)
{
    return code_map_find(jit->dumped, runtime_addr) ?: code_map_find(jit->listed, runtime_addr);
}

static uint64_t result_addr_of(struct jit *jit, struct code_range *code)
{
    if (!code->result_addr) {
        struct managed_function function = jit_name_parse(jit->settings.kind, code->name);
        code->result_addr = jit->sink.define(&jit->sink, &function, function.first_line);
        managed_function_clear(&function);
    }
    return code->result_addr;
}

static struct waiting *wait_for_name(struct jit *jit, uint64_t runtime_addr)
{
    void *key = GSIZE_TO_POINTER(runtime_addr);
    struct waiting *waiting = g_hash_table_lookup(jit->waiting, key);
    if (!waiting && g_hash_table_size(jit->waiting) >= MAX_WAITING_ADDRESSES)
        waiting = g_hash_table_lookup(jit->waiting, key = NULL);
    if (!waiting) {
        waiting = g_new0(struct waiting, 1);
        const char *assembly = process_mapping_at(jit->process, runtime_addr)->assembly;
        g_autofree char *label = assembly && key ? g_strdup_printf("[%s]", assembly) : NULL;
        if (assembly)
            jit->settings.tally->why_unnamed = "some is precompiled, and its map leaves that out";
        waiting->result_addr = jit->sink.reserve(&jit->sink, label ?: UNNAMED_FUNCTION);
        g_hash_table_insert(jit->waiting, key, waiting);
    }
    return waiting;
}

bool jit_claim_frames(struct jit *jit, uint64_t time_ns, GArray *frames)
{
    catch_up(jit, time_ns);
    uint32_t module_id =
        function_sink_open(&jit->sink, runtime_facts[jit->settings.kind].module_name, false);
    bool is_innermost = true;
    for (unsigned i = 0; i < frames->len; i++) {
        struct frame *frame = &g_array_index(frames, struct frame, i);
        if (frame->binary || frame->module_id || !process_mapping_at(jit->process, frame->address))
            continue;
        struct code_range *code = find_code(jit, frame->address);
        struct waiting *waiting = code ? NULL : wait_for_name(jit, frame->address);
        if (waiting)
            waiting->samples += is_innermost;
        frame->module_id = module_id;
        frame->address = code ? result_addr_of(jit, code) : waiting->result_addr;
        is_innermost = false;
        if (jit->jvm)
            jvm_maps_note_sample(jit->jvm, time_ns, code != NULL);
        if (jit->lacks_frame_pointers) {
            g_array_set_size(frames, i + 1);
            jit->settings.tally->cut_samples++;
            return false;
        }
    }
    return true;
}

static gboolean name_if_known(void *runtime_addr, void *data, void *context)
{
    const struct waiting *waiting = data;
    struct jit *jit = context;
    const struct code_range *code = find_code(jit, GPOINTER_TO_SIZE(runtime_addr));
    if (!code)
        return false;
    struct managed_function function = jit_name_parse(jit->settings.kind, code->name);
    jit->sink.name_reserved(&jit->sink, waiting->result_addr, &function);
    managed_function_clear(&function);
    return true;
}

static void name_waiting(struct jit *jit)
{
    uint64_t versions = code_map_version(jit->listed) + code_map_version(jit->dumped);
    if (versions != jit->versions_tried)
        g_hash_table_foreach_remove(jit->waiting, name_if_known, jit);
    jit->versions_tried = versions;
}

void jit_poll(struct jit *jit)
{
    if (jit->jvm)
        jvm_maps_poll(jit->jvm);
    name_waiting(jit);
}

void jit_destroy(struct jit *jit)
{
    bool lacks_names = g_hash_table_size(jit->waiting);
    if (lacks_names)
        catch_up(jit, UINT64_MAX);
    if (jit->jvm)
        jvm_maps_finish(jit->jvm, lacks_names);
    name_waiting(jit);
    GHashTableIter each;
    g_hash_table_iter_init(&each, jit->waiting);
    for (void *waiting; g_hash_table_iter_next(&each, NULL, &waiting);)
        jit->settings.tally->unnamed_samples += ((struct waiting *)waiting)->samples;

    if (jit->perf_map.flaw && g_hash_table_size(jit->waiting))
        jit->settings.tally->why_unnamed = jit->perf_map.flaw;

    // A runtime that goes on still holds its map open, which is where the next recording finds it.
    if (jit->settings.was_adjusted)
        jit_owner_remove_files(&jit->owner);
    fd_clear(&jit->perf_map.fd);
    fd_clear(&jit->jitdump.fd);
    code_map_destroy(jit->listed);
    code_map_destroy(jit->dumped);
    g_hash_table_unref(jit->waiting);
    g_free(jit);
}
