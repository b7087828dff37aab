// Copies a thread's CPython frames, as python_abi.h lays them out. It is compiled twice: into the
// BPF program for samples, and into the recorder for threads that are blocked.
//
// Call python_begin(), then python_try_thread() and python_copy_frame(), each until it returns 1.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtimes/python_abi.h"

#define PYTHON_BARRIER(variable) __asm__ volatile("" : "+r"(variable))

#define PYTHON_MAX_THREADS 4096
#define PYTHON_OWNED_BY_C_STACK 3
// The same in every supported version.
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_BYTES_DATA 32

#define PYTHON_MAX_CODE_BYTES \
    (sizeof(struct python_code) + 2 * PYTHON_MAX_TEXT_BYTES + PYTHON_MAX_LINE_TABLE_BYTES)

struct python_walk {
    const struct python_process *process;
    struct python_sample *sample;
    void *reader; // the includer's
    // The thread is the one whose field at this offset is `id`, or up to `id_slack` less.
    __u64 id_offset, id, id_slack;
    __u64 thread, cframe, frame;
};

// The includer's. A read that fails gives zeros and returns other than 0.
static __always_inline long python_read(struct python_walk *walk, void *to, __u32 size, __u64 from);
static __always_inline bool python_is_described(struct python_walk *walk, __u64 id);
static __always_inline void python_set_described(struct python_walk *walk, __u64 id);

static __always_inline __u64 python_word(struct python_walk *walk, __u64 address)
{
    __u64 word = 0;
    python_read(walk, &word, sizeof(word), address);
    return word;
}

static __always_inline void python_begin(struct python_walk *walk)
{
    const struct python_process *process = walk->process;
    *walk->sample = (struct python_sample){process->salt, sizeof(struct python_sample)};
    __u64 interpreter =
        python_word(walk, process->runtime_addr + process->layout.runtime_main_interpreter);
    walk->thread = python_word(walk, interpreter + process->layout.interpreter_threads);
}

static long python_try_thread(__attribute__((unused)) __u32 index, struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process->layout;
    if (!walk->thread)
        return 1;
    if (walk->id - python_word(walk, walk->thread + walk->id_offset) <= walk->id_slack) {
        walk->frame = walk->cframe = python_word(walk, walk->thread + layout->thread_frame);
        if (layout->minor_version < 13)
            walk->frame = python_word(walk, walk->cframe + layout->cframe_frame);
    }
    // The state of a thread that has yet to start bears its creator's id, and has no frame.
    if (walk->frame)
        return 1;
    walk->thread = python_word(walk, walk->thread + layout->thread_next);
    return 0;
}

// Where the sample now ends, if `size` more bytes fit there.
static __always_inline void *python_room(struct python_sample *sample, __u64 size)
{
    __u64 offset = *(volatile __u64 *)&sample->size;
    if (offset > PYTHON_MAX_SAMPLE_BYTES - size)
        return NULL;
    // Or the compiler adds before it compares, which the verifier refuses.
    PYTHON_BARRIER(offset);
    return (void *)sample + offset;
}

static __always_inline __u16 python_append(struct python_walk *walk, __u64 address, __u64 size,
                                           __u64 most)
{
    struct python_sample *sample = walk->sample;
    void *room = python_room(sample, most);
    size = size < most ? size : most;
    PYTHON_BARRIER(size);
    if (!room || size > most || python_read(walk, room, size, address))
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
    python_read(walk, &header, sizeof(header), text + PYTHON_OBJECT_LENGTH);
    *width = header.state >> KIND_SHIFT & KIND_MASK;
    text += header.state & IS_ASCII ? layout->ascii_text : layout->compact_text;
    return python_append(walk, text, header.state & IS_COMPACT ? header.length * *width : 0,
                         PYTHON_MAX_TEXT_BYTES);
}

static __always_inline bool python_describe(struct python_walk *walk, __u64 code)
{
    const struct python_layout *layout = &walk->process->layout;
    struct python_code *out = python_room(walk->sample, PYTHON_MAX_CODE_BYTES);
    if (!out)
        return false;
    walk->sample->size += sizeof(*out);
    out->first_line = python_word(walk, code + layout->code_first_line);
    out->name_size =
        python_append_text(walk, python_word(walk, code + layout->code_name), &out->name_width);
    out->file_size =
        python_append_text(walk, python_word(walk, code + layout->code_file), &out->file_width);
    __u64 table = python_word(walk, code + layout->code_line_table);
    out->line_table_size =
        python_append(walk, table + PYTHON_BYTES_DATA,
                      python_word(walk, table + PYTHON_OBJECT_LENGTH), PYTHON_MAX_LINE_TABLE_BYTES);
    return true;
}

static __always_inline __u64 python_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

// Freed code is soon followed by other code at the same addresses, so some contents count too.
static __always_inline __u64 python_code_id(struct python_walk *walk, __u64 code)
{
    const struct python_process *process = walk->process;
    const struct python_layout *layout = &process->layout;
    // The file, the name, the qualified name and the line table are neighbours.
    __u64 parts[4], name[4];
    python_read(walk, parts, sizeof(parts), code + layout->code_file);
    python_read(walk, name, sizeof(name), parts[2] + layout->ascii_text);
    __u64 length = python_word(walk, parts[2] + PYTHON_OBJECT_LENGTH);
    __u64 id = python_mix(process->salt + length,
                          (__u32)python_word(walk, code + layout->code_first_line));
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

static long python_copy_frame(__attribute__((unused)) __u32 index, struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process->layout;
    __u64 frame = walk->frame;
    if (!frame)
        return 1;
    walk->frame = python_word(walk, frame + layout->frame_previous);
    __u8 mark = python_word(walk, frame + layout->frame_mark);
    // From 3.12 on, a run ends in a frame of no code that lives on the native stack.
    if (layout->minor_version >= 12 && mark == PYTHON_OWNED_BY_C_STACK)
        return !python_end_run(walk, frame);

    __u64 code = python_word(walk, frame + layout->frame_code);
    struct python_frame *out = python_room(walk->sample, sizeof(*out));
    if (!out || python_word(walk, code + PYTHON_OBJECT_TYPE) != walk->process->code_type_addr)
        return 1;
    __u64 id = python_code_id(walk, code);
    *out = (struct python_frame){
        .code_id = id,
        .instruction_offset =
            python_word(walk, frame + layout->frame_instruction) - code - layout->code_instructions,
    };
    walk->sample->size += sizeof(*out);
    if (!python_is_described(walk, id) && python_describe(walk, code)) {
        python_set_described(walk, id);
        out->flags = PYTHON_FRAME_DESCRIBED;
    }

    if (layout->minor_version >= 12 || !mark)
        return 0;
    __u64 cframe = walk->cframe;
    walk->cframe = python_word(walk, cframe + layout->cframe_previous);
    return !python_end_run(walk, cframe);
}
