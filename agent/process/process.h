// The address spaces of the profiled processes. Feed it the kernel's records in time order, and it
// tells what an address meant at the time of the latest one. One thread uses it.
#pragma once

#include <stdint.h>

#include "binary/binary.h"
#include "process/identity.h"

// A range of executable memory.
struct mapping {
    uint64_t start, end;
    uint64_t bias;         // runtime address less ELF address; 0 without a binary
    struct binary *binary; // NULL for code in no file, such as a JIT compiler's
    const char *assembly;  // the name of the .NET file that such code came from, or NULL
};

// Read-only outside this folder, but for the last fields. An exec begins a new one.
struct process {
    pid_t pid;
    uint64_t serial;   // counts from 1, and is never used twice
    uint64_t start_ns; // of its fork or exec; 0 if it was there before us
    bool is_live;      // false in an import
    bool has_exited;
    struct binary *executable; // NULL until one is mapped
    GArray *mappings;          // struct mapping, sorted and disjoint
    uint64_t mapping_changes;
    char *jitdump_path; // the jitdump file that it has announced, or NULL

    // For runtimes/, destroyed with the process and not inherited.
    void *runtime;
    void (*runtime_destroy)(void *runtime);
};

// What PERF_RECORD_MMAP2 says of an executable mapping. What is not known is 0.
struct mmap_record {
    uint64_t time_ns;
    int64_t latest_unix_ns; // for an import: a file written after this is not the one mapped
    uint64_t start, size, file_offset;
    const char *path;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
    struct build_id build_id; // ask for it: it spares all system calls for a known binary
};

enum process_source {
    PROCESSES_LIVE,
    PROCESSES_IMPORTED, // /proc is not consulted, and files are found by path and build id
};

struct processes;

struct processes *processes_create(enum process_source source);
void processes_destroy(struct processes *processes); // accepts NULL; ends all binaries too

// A process that a function here returns is valid until the next fork, exec or exit is fed.

// NULL if unknown. One that has exited is kept a little longer, for its last samples.
struct process *processes_find(struct processes *processes, pid_t pid);

// Never NULL: an unknown live process is loaded from /proc, and failing that begins empty.
struct process *processes_get(struct processes *processes, pid_t pid);

// Reads the mappings and threads from /proc, on attach or after records were lost.
struct process *processes_load(struct processes *processes, pid_t pid);

// A new thread if `pid` is `parent_pid`, else a new process with a copy of its parent's mappings.
struct process *processes_fork(struct processes *processes, pid_t parent_pid, pid_t pid, pid_t tid,
                               uint64_t time_ns);
struct process *processes_exec(struct processes *processes, pid_t pid, uint64_t time_ns);

// The end of one thread. True if it was the process's last.
bool processes_exit(struct processes *processes, pid_t pid, pid_t tid);

// Replaces whatever it overlaps. The result is valid until the process's mappings change, and NULL
// for an empty range.
const struct mapping *processes_mmap(struct processes *processes, pid_t pid,
                                     const struct mmap_record *record);

// NULL outside all executable mappings.
const struct mapping *process_mapping_at(const struct process *process, uint64_t runtime_addr);

// Borrowed. As it is now or, once the process has gone, as it or its parent was last seen.
struct identity *process_identity(struct process *process);

// With whose rights to read the files that a binary of the process names. A process that was gone
// before we saw it may have given up its parent's root, and then the binary's owner stands in.
// The caller drops the reference.
struct identity *process_identity_for(struct process *process, const struct binary *binary);

// Its pid in its own namespace.
pid_t process_inner_pid(struct process *process);

// A thread through which /proc still shows the process's memory when its leader has exited.
pid_t process_live_tid(const struct process *process);
