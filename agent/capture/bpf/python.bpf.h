// Copies the current thread's CPython frames, as runtimes/python_abi.h lays them out.
#pragma once

#include "capture/bpf/kernel.bpf.h"
#include "runtimes/python_abi.h"

#define PYTHON_MAX_THREADS 1024
#define PYTHON_DESCRIBED_SLOTS 16384
#define PYTHON_OWNED_BY_C_STACK 3
// A pthread_t is the thread pointer, or lies just below it.
#define PTHREAD_SIZE_BOUND 4096
// The same in every supported version.
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_BYTES_DATA 32

#define PYTHON_MAX_CODE_BYTES \
    (sizeof(struct python_code) + 2 * PYTHON_MAX_TEXT_BYTES + PYTHON_MAX_LINE_TABLE_BYTES)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 2048);
    __type(key, __u32);
    __type(value, struct python_process);
} python_processes SEC(".maps");

// The ids of code that has been described. One that is pushed out is merely described again.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_DESCRIBED_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} python_described SEC(".maps");

struct python_walk {
    const struct python_process *process;
    struct python_sample *sample;
    __u64 thread_pointer;
    __u64 thread, cframe, frame;
};

static long python_try_thread(__u32 index, struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process->layout;
    if (!walk->thread)
        return 1;
    if (walk->thread_pointer - read_user_word(walk->thread + layout->thread_id) <
        PTHREAD_SIZE_BOUND) {
        walk->frame = walk->cframe = read_user_word(walk->thread + layout->thread_frame);
        if (layout->minor_version < 13)
            walk->frame = read_user_word(walk->cframe + layout->cframe_frame);
    }
    // The state of a thread that has yet to start bears its creator's id, and has no frame.
    walk->thread = read_user_word(walk->thread + layout->thread_next);
    return walk->frame != 0;
}

// Where the sample now ends, if `size` more bytes fit there.
static __always_inline void *python_room(struct python_sample *sample, __u64 size)
{
    __u64 offset = *(volatile __u64 *)&sample->size;
    if (offset > MAX_INTERPRETER_BYTES - size)
        return NULL;
    // Or the compiler adds before it compares, which the verifier refuses.
    barrier_var(offset);
    return (void *)sample + offset;
}

static __always_inline __u16 python_append(struct python_sample *sample, __u64 address, __u64 size,
                                           __u64 most)
{
    void *room = python_room(sample, most);
    size = size < most ? size : most;
    barrier_var(size);
    if (!room || size > most || bpf_probe_read_user(room, size, (const void *)address))
        return 0;
    sample->size += (size + 7) & -8;
    return size;
}

static __always_inline __u16 python_append_text(struct python_walk *walk, __u64 text, __u8 *width)
{
    enum { KIND_SHIFT = 2, KIND_MASK = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
    const struct python_layout *layout = &walk->process->layout;
    struct {
        __u64 length, hash, state;
    } header;
    bpf_probe_read_user(&header, sizeof(header), (const void *)text + PYTHON_OBJECT_LENGTH);
    *width = header.state >> KIND_SHIFT & KIND_MASK;
    text += header.state & IS_ASCII ? layout->ascii_text : layout->compact_text;
    return python_append(walk->sample, text, header.state & IS_COMPACT ? header.length * *width : 0,
                         PYTHON_MAX_TEXT_BYTES);
}

static __always_inline bool python_describe(struct python_walk *walk, __u64 code)
{
    const struct python_layout *layout = &walk->process->layout;
    struct python_code *out = python_room(walk->sample, PYTHON_MAX_CODE_BYTES);
    if (!out)
        return false;
    walk->sample->size += sizeof(*out);
    out->first_line = read_user_word(code + layout->code_first_line);
    out->name_size =
        python_append_text(walk, read_user_word(code + layout->code_name), &out->name_width);
    out->file_size =
        python_append_text(walk, read_user_word(code + layout->code_file), &out->file_width);
    __u64 table = read_user_word(code + layout->code_line_table);
    out->line_table_size =
        python_append(walk->sample, table + PYTHON_BYTES_DATA,
                      read_user_word(table + PYTHON_OBJECT_LENGTH), PYTHON_MAX_LINE_TABLE_BYTES);
    return true;
}

static __always_inline __u64 python_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

// Freed code is soon followed by other code at the same addresses, so some contents count too.
static __always_inline __u64 python_code_id(const struct python_process *process, __u64 code)
{
    const struct python_layout *layout = &process->layout;
    // The file, the name, the qualified name and the line table are neighbours.
    __u64 parts[4], name[4];
    bpf_probe_read_user(parts, sizeof(parts), (const void *)code + layout->code_file);
    bpf_probe_read_user(name, sizeof(name), (const void *)parts[2] + layout->ascii_text);
    __u64 length = read_user_word(parts[2] + PYTHON_OBJECT_LENGTH);
    __u64 id =
        python_mix(process->salt + length, (__u32)read_user_word(code + layout->code_first_line));
    for (int i = 0; i < 4; i++)
        id = python_mix(python_mix(id, parts[i]), name[i] & -((8 * i - length) >> 63));
    return python_mix(id, code);
}

static __always_inline bool python_end_run(struct python_walk *walk, __u64 native_address)
{
    struct python_frame *out = python_room(walk->sample, sizeof(*out));
    if (!out)
        return false;
    *out = (struct python_frame){.code_id = native_address, .flags = PYTHON_FRAME_ENDS_RUN};
    walk->sample->size += sizeof(*out);
    return true;
}

static long python_copy_frame(__u32 index, struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process->layout;
    __u64 frame = walk->frame;
    if (!frame)
        return 1;
    walk->frame = read_user_word(frame + layout->frame_previous);
    __u8 mark = read_user_word(frame + layout->frame_mark);
    // From 3.12 on, a run ends in a frame of no code that lives on the native stack.
    if (layout->minor_version >= 12 && mark == PYTHON_OWNED_BY_C_STACK)
        return !python_end_run(walk, frame);

    __u64 code = read_user_word(frame + layout->frame_code);
    struct python_frame *out = python_room(walk->sample, sizeof(*out));
    if (!out || read_user_word(code + PYTHON_OBJECT_TYPE) != walk->process->code_type_addr)
        return 1;
    __u64 id = python_code_id(walk->process, code);
    *out = (struct python_frame){
        .code_id = id,
        .instruction_offset =
            read_user_word(frame + layout->frame_instruction) - code - layout->code_instructions,
    };
    walk->sample->size += sizeof(*out);
    __u32 slot = id % PYTHON_DESCRIBED_SLOTS;
    __u64 *described = bpf_map_lookup_elem(&python_described, &slot);
    if (described && *described != id && python_describe(walk, code)) {
        *described = id;
        out->flags = PYTHON_FRAME_DESCRIBED;
    }

    if (layout->minor_version >= 12 || !mark)
        return 0;
    __u64 cframe = walk->cframe;
    walk->cframe = read_user_word(cframe + layout->cframe_previous);
    return !python_end_run(walk, cframe);
}

// Writes up to MAX_INTERPRETER_BYTES, and returns how many.
static __always_inline __u32 python_copy_frames(struct task_struct *task, __u32 pid, void *room)
{
    const struct python_process *process = bpf_map_lookup_elem(&python_processes, &pid);
    if (!process)
        return 0;
    struct python_walk walk = {process, room, thread_pointer(task)};
    *walk.sample = (struct python_sample){process->salt, sizeof(struct python_sample)};
    __u64 interpreter =
        read_user_word(process->runtime_addr + process->layout.runtime_main_interpreter);
    walk.thread = read_user_word(interpreter + process->layout.interpreter_threads);
    bpf_loop(PYTHON_MAX_THREADS, python_try_thread, &walk, 0);
    bpf_loop(PYTHON_MAX_FRAMES, python_copy_frame, &walk, 0);
    return walk.sample->size;
}
