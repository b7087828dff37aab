// What the recorder tells the BPF program about a CPython process, and what that copies from it.
//
// A sample holds the chain of frames and, the first time that a code object is met, its names and
// line table too. Nothing is read later, when the object may be gone and another in its place.
#pragma once

#include <linux/types.h>

#define PYTHON_MAX_SAMPLE_BYTES 65536
#define PYTHON_MAX_FRAMES 4096
#define PYTHON_MAX_TEXT_BYTES 512
#define PYTHON_MAX_LINE_TABLE_BYTES 4096

// Offsets of fields in the interpreter's structures.
struct python_layout {
    __u16 runtime_main_interpreter;
    __u16 interpreter_threads;
    __u16 thread_next;
    __u16 thread_id;    // the kernel's id of the thread follows it
    __u16 thread_frame; // leads to a _PyCFrame before 3.13
    __u16 cframe_frame, cframe_previous;
    __u16 frame_code, frame_previous, frame_instruction;
    __u16 frame_mark; // `is_entry` in 3.11, then `owner`
    __u16 code_first_line, code_file, code_name, code_line_table, code_instructions;
    __u16 ascii_text, compact_text;
    __u16 minor_version;
};

// The value of the map `python_processes`, whose key is a 32-bit pid.
struct python_process {
    __u64 runtime_addr;   // _PyRuntime
    __u64 code_type_addr; // PyCode_Type
    __u64 salt;           // part of every code id; a new one has all code described again
    struct python_layout layout;
};

// Opens the copy. Frames follow, innermost first.
struct python_sample {
    __u64 salt;
    __u64 size; // with this header
};

enum { PYTHON_FRAME_DESCRIBED = 1, PYTHON_FRAME_ENDS_RUN = 2 };

// One call of the evaluation loop runs several frames in a row. The last item of such a run has
// PYTHON_FRAME_ENDS_RUN and, for an id, an address within that call's native frame.
struct python_frame {
    __u64 code_id;
    __s32 instruction_offset;
    __u32 flags;
};

// Follows a frame with PYTHON_FRAME_DESCRIBED. The three parts follow it, each padded to 8 bytes.
struct python_code {
    __s32 first_line;
    __u16 name_size, file_size, line_table_size;
    __u8 name_width, file_width; // bytes for each character
    __u32 unused;
};
