#include "runtimes/python.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "runtimes/python_blocked.h"
#include "runtimes/python_code.h"

enum { MAX_FUNCTIONS = 32 * 1024 };
#define RESTART_PAUSE_NS (100 * NS_PER_MS)

struct python {
    struct process *process;
    struct function_sink sink;
    int map_fd;
    struct python_process registered;
    struct python_threads threads;
    uint64_t first_salt, restarted_ns;
    // By code id. Samples from before a restart are still on their way, so its functions are kept.
    GHashTable *functions, *earlier_functions;
};

static GHashTable *functions_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, python_function_free);
}

// Has all code described again.
static void restart(struct python *python)
{
    g_clear_pointer(&python->earlier_functions, g_hash_table_unref);
    python->earlier_functions = python->functions ?: functions_new();
    python->functions = functions_new();
    python->restarted_ns = clock_now_ns();
    python->registered.salt++;
    uint32_t pid = python->process->pid;
    bpf_map_update_elem(python->map_fd, &pid, &python->registered, BPF_ANY);
}

struct python *python_create(struct process *process, const struct python_process *located,
                             int map_fd, const struct function_sink *sink)
{
    struct python *python = g_new(struct python, 1);
    *python = (struct python){
        .process = process, .sink = *sink, .map_fd = map_fd, .registered = *located};
    python->sink.process = process;
    python->first_salt = python->registered.salt = (uint64_t)g_random_int() << 32;
    restart(python);
    return python;
}

void python_destroy(struct python *python)
{
    uint32_t pid = python->process->pid;
    bpf_map_delete_elem(python->map_fd, &pid);
    g_hash_table_unref(python->functions);
    g_hash_table_unref(python->earlier_functions);
    g_clear_pointer(&python->threads.by_id, g_hash_table_unref);
    g_free(python);
}

static uint64_t result_addr_of(struct python *python, const struct python_frame *frame,
                               bool *is_known)
{
    const struct function_sink *sink = &python->sink;
    void *id = GSIZE_TO_POINTER(frame->code_id),
         *offset = GINT_TO_POINTER(frame->instruction_offset);
    struct python_function *function = g_hash_table_lookup(python->functions, id)
                                           ?: g_hash_table_lookup(python->earlier_functions, id);
    if (!function) {
        *is_known = false;
        return sink->define(sink, &(struct managed_function){UNNAMED_FUNCTION}, 0);
    }
    uint64_t addr = GPOINTER_TO_SIZE(g_hash_table_lookup(function->result_addrs, offset));
    if (!addr) {
        uint32_t line = python_function_line(function, frame->instruction_offset);
        addr = sink->define(sink, &function->function, line);
        g_hash_table_insert(function->result_addrs, offset, GSIZE_TO_POINTER(addr));
    }
    return addr;
}

// Moves the native frames that a run of Python frames called to before that run, which begins at
// `run_start`, and skips the one that holds `native_addr`. Gives the next native frame.
static size_t place_run(const struct walk *native, size_t next, uint64_t native_addr,
                        GArray *frames, unsigned run_start)
{
    size_t past = next;
    while (past < native->count && native->frames[past].sp &&
           native->frames[past].sp <= native_addr)
        past++;
    // Where the native stack was cut, or its stack pointers are unknown, the loop's frame is
    // lacking.
    bool has_loop =
        past > next && past < native->count && native->frames[past].sp && frames->len > run_start;
    g_array_insert_vals(frames, run_start, native->frames + next, past - next - has_loop);
    return past;
}

static bool read_item(struct bytes *bytes, void *item, size_t size)
{
    const uint8_t *start = bytes_take(bytes, size);
    return start && memcpy(item, start, size);
}

bool python_interleave(struct python *python, const struct snapshot *snapshot,
                       const struct walk *native, GArray *frames)
{
    struct bytes bytes = bytes_of(snapshot->interpreter_frames, snapshot->interpreter_size);
    g_autofree struct python_sample *late =
        snapshot->blocked_tid ? python_read_blocked(&python->registered, &python->threads,
                                                    python->functions, snapshot, native)
                              : NULL;
    if (late)
        bytes = bytes_of(late, late->size);
    struct python_sample sample = {0};
    // Just after an exec, the program may still have gone by the earlier interpreter.
    if (!read_item(&bytes, &sample, sizeof sample) || sample.salt >> 32 != python->first_salt >> 32)
        bytes.failed = true;
    uint32_t module_id = function_sink_open(&python->sink, "[python]", true);

    size_t next = 0;
    unsigned run_start = frames->len;
    bool all_known = true;
    for (struct python_frame item; read_item(&bytes, &item, sizeof item);) {
        if (item.flags & PYTHON_FRAME_ENDS_RUN) {
            next = place_run(native, next, item.code_id, frames, run_start);
            run_start = frames->len;
            continue;
        }
        struct python_function *function =
            item.flags & PYTHON_FRAME_DESCRIBED ? python_function_read(&bytes) : NULL;
        if (function)
            g_hash_table_insert(python->functions, GSIZE_TO_POINTER(item.code_id), function);
        struct frame frame = {.module_id = module_id,
                              .address = result_addr_of(python, &item, &all_known)};
        g_array_append_val(frames, frame);
    }
    bool is_whole = run_start == frames->len;
    if (is_whole)
        g_array_append_vals(frames, native->frames + next, native->count - next);

    // A description is lost with a sample that falls in a pause.
    bool lacks_description = !all_known && sample.salt == python->registered.salt &&
                             clock_now_ns() - python->restarted_ns > RESTART_PAUSE_NS;
    if (lacks_description || g_hash_table_size(python->functions) > MAX_FUNCTIONS)
        restart(python);
    return is_whole;
}
