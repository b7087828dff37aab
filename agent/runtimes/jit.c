#include "runtimes/jit.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "host/proc.h"
#include "runtimes/jit_files.h"
#include "runtimes/jit_names.h"
#include "runtimes/jvm.h"

enum { MAX_WAITING_ADDRESSES = 256 * 1024 };
// Files are stamped by a coarse clock, and /proc gives a process's start by another.
#define CLOCK_SLACK_NS (20 * NS_PER_MS)
// A JVM's map is a snapshot, and holds up its compiler while it is written.
#define FIRST_JVM_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_JVM_PAUSE_NS (8 * NS_PER_S)

// An address that was sampled before it had a name.
struct waiting {
    uint64_t result_addr;
    uint64_t samples;
};

struct jit {
    struct process *process;
    struct jit_settings settings;
    struct function_sink sink;
    bool owns_files;         // we had it write them, so we remove them
    uint64_t oldest_unix_ns; // a file last written before this is another process's, or stale

    struct jit_file perf_map, jitdump;
    struct code_map *listed, *dumped;
    uint64_t perf_map_read_ns, jitdump_ended_ns, last_sample_ns;
    GHashTable *waiting; // by runtime address
    uint64_t versions_tried;

    struct jvm_request *request;
    uint64_t asked_ns, pause_ns;
    bool was_refused, lacks_frame_pointers;
};

static uint64_t start_unix_ns(const struct process *process)
{
    uint64_t now_unix_ns = clock_read_ns(CLOCK_REALTIME);
    struct proc_stat stat;
    if (process->start_ns)
        return now_unix_ns - (clock_now_ns() - process->start_ns);
    if (proc_read_stat(process->pid, 0, &stat))
        return now_unix_ns - (clock_read_ns(CLOCK_BOOTTIME) - stat.started_ns);
    return now_unix_ns;
}

static char *temporary_path(const struct jit *jit, const char *format)
{
    return g_strdup_printf(format, process_inner_pid(jit->process));
}

// Anyone may put a file in /tmp under another process's number.
static int open_own_file(struct jit *jit, const char *path)
{
    const struct identity *identity = process_identity(jit->process);
    AUTO_FD int fd = identity_open(identity, path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return -1;
    if (file.st_uid != identity->uid && file.st_uid != 0) {
        jit->settings.tally->why_unnamed = "its map file belongs to another user";
        return -1;
    }
    uint64_t written_ns = (uint64_t)file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec;
    return written_ns + CLOCK_SLACK_NS >= jit->oldest_unix_ns ? g_steal_fd(&fd) : -1;
}

static int open_perf_map(struct jit *jit)
{
    g_autofree char *path = temporary_path(jit, "/tmp/perf-%d.map");
    return open_own_file(jit, path);
}

struct jit *jit_create(struct process *process, const struct jit_settings *settings)
{
    struct jit *jit = g_new(struct jit, 1);
    *jit = (struct jit){
        .process = process,
        .settings = *settings,
        .sink = *settings->sink,
        .oldest_unix_ns = start_unix_ns(process),
        .perf_map.fd = -1,
        .jitdump.fd = -1,
        .listed = code_map_create(),
        .dumped = code_map_create(),
        .waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .asked_ns = process->start_ns,
        .pause_ns = FIRST_JVM_PAUSE_NS,
    };
    jit->sink.process = process;
    jit->lacks_frame_pointers = settings->kind == RUNTIME_JAVA &&
                                !jvm_has_option(process_live_tid(process),
                                                process_identity(process), "+PreserveFramePointer");
    jit->owns_files = settings->was_adjusted || settings->kind == RUNTIME_JAVA;
    // A JVM's map that was there before us is its user's to keep, and too old to trust.
    if (settings->kind == RUNTIME_JAVA && !process->start_ns) {
        AUTO_FD int earlier = open_perf_map(jit);
        jit->owns_files = earlier < 0;
        jit->oldest_unix_ns = clock_read_ns(CLOCK_REALTIME);
    }
    return jit;
}

static void read_perf_map(struct jit *jit)
{
    uint64_t now_ns = clock_now_ns();
    if (jit->perf_map.fd < 0)
        jit->perf_map.fd = open_perf_map(jit);
    if (jit->perf_map.fd < 0 || perf_map_read(&jit->perf_map, jit->listed))
        jit->perf_map_read_ns = now_ns;
}

static void read_jvm_snapshot(struct jit *jit)
{
    struct jit_file snapshot = {.fd = open_perf_map(jit)};
    if (snapshot.fd < 0)
        return;
    code_map_clear(jit->listed);
    perf_map_read(&snapshot, jit->listed);
    close(snapshot.fd);
}

// A file whose end was seen after `time_ns` holds nothing new about that moment.
static void catch_up(struct jit *jit, uint64_t time_ns)
{
    if (jit->settings.kind != RUNTIME_JAVA && time_ns >= jit->perf_map_read_ns)
        read_perf_map(jit);
    if (!jit->process->jitdump_path ||
        time_ns < MAX(jit->jitdump_ended_ns, jit->jitdump.next_time_ns))
        return;
    uint64_t now_ns = clock_now_ns();
    if (jit->jitdump.fd < 0)
        jit->jitdump.fd = open_own_file(jit, jit->process->jitdump_path);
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
        waiting->result_addr = jit->sink.reserve(&jit->sink);
        g_hash_table_insert(jit->waiting, key, waiting);
    }
    return waiting;
}

bool jit_claim_frames(struct jit *jit, uint64_t time_ns, GArray *frames)
{
    catch_up(jit, time_ns);
    jit->last_sample_ns = time_ns;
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

static void ask_jvm(struct jit *jit)
{
    if (jit->settings.kind != RUNTIME_JAVA || jit->request || jit->was_refused ||
        jit->process->has_exited || jit->last_sample_ns < jit->asked_ns)
        return;
    jit->asked_ns = clock_now_ns();
    jit->pause_ns = MIN(2 * jit->pause_ns, LONGEST_JVM_PAUSE_NS);
    jit->request = jvm_request_start(jit->process);
}

static void take_jvm_answer(struct jit *jit)
{
    if (!jit->request)
        return;
    struct jit_tally *tally = jit->settings.tally;
    enum jvm_outcome outcome =
        jvm_request_finish(g_steal_pointer(&jit->request), &tally->why_unnamed);
    jit->was_refused = outcome == JVM_REFUSED;
    tally->asked_jvm |= outcome == JVM_WROTE_MAP;
    if (outcome == JVM_WROTE_MAP)
        read_jvm_snapshot(jit);
    name_waiting(jit);
}

void jit_poll(struct jit *jit)
{
    if (jit->request && jvm_request_is_done(jit->request))
        take_jvm_answer(jit);
    if (clock_now_ns() - jit->asked_ns >= jit->pause_ns)
        ask_jvm(jit);
    name_waiting(jit);
}

static void remove_files(struct jit *jit)
{
    static const char *const formats[] = {"/tmp/perf-%d.map", "/tmp/perfinfo-%d.map",
                                          "/tmp/jit-%d.dump"};
    size_t count = jit->settings.kind == RUNTIME_DOTNET ? G_N_ELEMENTS(formats) : 1;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = temporary_path(jit, formats[i]);
        identity_remove(process_identity(jit->process), path);
    }
}

void jit_destroy(struct jit *jit)
{
    bool is_java = jit->settings.kind == RUNTIME_JAVA;
    take_jvm_answer(jit);
    if (g_hash_table_size(jit->waiting)) {
        ask_jvm(jit);
        if (is_java && !jit->request)
            read_jvm_snapshot(jit);
        take_jvm_answer(jit);
        catch_up(jit, UINT64_MAX);
        name_waiting(jit);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, jit->waiting);
    for (void *waiting; g_hash_table_iter_next(&each, NULL, &waiting);)
        jit->settings.tally->unnamed_samples += ((struct waiting *)waiting)->samples;

    // A runtime that goes on keeps adding to its files, and they serve the next recording.
    if (jit->owns_files && (is_java || jit->process->has_exited))
        remove_files(jit);
    fd_clear(&jit->perf_map.fd);
    fd_clear(&jit->jitdump.fd);
    code_map_destroy(jit->listed);
    code_map_destroy(jit->dumped);
    g_hash_table_unref(jit->waiting);
    g_free(jit);
}
