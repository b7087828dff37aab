// What the BPF programs and the recorder share: the ring, and the records in it.
//
// Each CPU has a ring of its own, an element of a mapped array. The kernel's ring buffer wants a
// record's size before it is filled, which would mean copying every stack twice; here a program
// writes in place and then publishes how much it wrote. A record is never split: the last one of a
// lap runs on into spare room past the end.
#pragma once

#include <linux/types.h>

#define STACK_PAGE_SIZE 4096
#define MAX_STACK_BYTES (1 << 20)
#define MAX_KERNEL_FRAMES 127
#define MAX_INTERPRETER_BYTES 65536
#define MAX_RECORD_BYTES (MAX_STACK_BYTES + MAX_INTERPRETER_BYTES + 4 * STACK_PAGE_SIZE)
// The verifier must see that any one write fits, even at the very end of the largest record.
#define MAX_WRITE_BYTES MAX_INTERPRETER_BYTES
#define RING_SPARE_BYTES (MAX_RECORD_BYTES + MAX_WRITE_BYTES)

// The kernel's highest pid_max.
#define PID_LIMIT (1 << 22)

struct ring {
    __u64 head; // bytes written, ever
    __u64 lost; // records that found no room
    // The record being written, as offsets into `data`. They live here and not on the BPF stack so
    // that the verifier does not follow each value that they take in a loop.
    __u64 cursor;
    __u64 piece;
    __u64 rung_at_tail;
    __u64 tail __attribute__((aligned(64))); // bytes read, ever
    __u8 data[] __attribute__((aligned(64)));
};

// Opens every record.
struct ring_record {
    __u64 size;
    __u64 time_ns;
    __u32 pid;
    __u32 tid;
};

// The user registers as the kernel saves them on entry: its struct pt_regs.
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define SAVED_REGISTERS 34
#define SAVED_SP 31
#define SAVED_PC 32
#else
#define SAVED_REGISTERS 21
#define SAVED_SP 19
#define SAVED_PC 16
#endif

enum {
    STACKS_HAVE_USER = 1,
    // Nothing told where the stack ends, so the unwinder should say.
    STACKS_TOP_GUESSED = 2,
};

// Ends a record. It is followed by the kernel's frames, the interpreter's, and then by pieces of
// the user stack up to the record's end.
struct task_stacks {
    __u16 flags;
    __u16 kernel_frames;
    __u32 interpreter_bytes;
    __u64 registers[SAVED_REGISTERS];
};

// Followed by its bytes.
struct stack_piece {
    __u64 start;
    __u64 size;
};

// Followed by struct task_stacks.
struct sample_record {
    struct ring_record head;
    __u64 event_id;
    __u64 ip;
};

struct stack_hint_key {
    __u64 pid;
    __u64 page;
};

// The page of a hint that says that the whole process keeps its stacks as Go does.
#define GO_HINT_PAGE 0
