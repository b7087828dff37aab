// Gives a recording's locations their functions, inline chains and lines, and stores the source
// text and machine code of its hottest functions, all while the recording runs.
//
// Binaries are untrusted, so the work is done by a child without root (symbols/symbolizer.h), which
// starts when the first location needs it. Plain names come first; DWARF follows and replaces them.
//
// The thread that uses the writer uses this too. Only the calls that say so ever wait.
#pragma once

#include "result/writer.h"

struct binary;
struct identity;
struct naming;

struct naming_options {
    const GPtrArray *symbol_folders; // of char *; may be NULL
    const GPtrArray *source_folders; // of "DIR" or "FROM=TO"; may be NULL
    bool no_sources;
    uint64_t data_limit_bytes; // source and code take a small part of it at most; 0 for none
};

// Refuses a folder that is not there.
struct error *naming_check_options(const struct naming_options *options);

struct naming *naming_create(struct result_writer *writer, const struct naming_options *options);
void naming_destroy(struct naming *naming); // accepts NULL

struct naming_module {
    uint32_t id;
    // KERNEL addresses are the running kernel's own, its loadable modules included.
    // JIT and INTERPRETED locations are named by the caller, through naming_name_location().
    Result__ModuleKind kind;
    const char *name;
    const char *path;
    // Held until naming_destroy(). If it is NULL or not readable, the file is sought by build id.
    struct binary *binary;
    const uint8_t *build_id;
    size_t build_id_size;
    // Of a process that maps it: debug files and sources are read below its root and with its
    // rights. NULL means our own.
    struct identity *identity;
    // For an imported KERNEL that is not the running one: do not use this machine's symbols.
    bool foreign;
};

// Cheap: nothing is read until a location lies in the module. An id told before is ignored.
void naming_add_module(struct naming *naming, const struct naming_module *told);

// Locations and stacks as the writer interned them. Ids told before are ignored.
void naming_add_location(struct naming *naming, uint32_t location_id, uint32_t module_id,
                         uint64_t address);
void naming_add_stack(struct naming *naming, uint32_t stack_id, uint32_t parent_id,
                      uint32_t location_id);

// One sample or wait on this stack. The counts choose whose source and code are worth storing.
void naming_count_sample(struct naming *naming, uint32_t stack_id);

// Writes the meaning of a JIT or INTERPRETED location that was added before, and lets its source be
// stored if it turns out hot. `function` has the file and first line, if known; `line` may be 0.
// The source is read as `identity`, that of the process that gave the path.
void naming_name_location(struct naming *naming, uint32_t location_id,
                          const struct result_function *function, const char *path, uint32_t line,
                          struct identity *identity);

// Sends new questions and writes the answers that have come. Call it about every 50 ms.
void naming_poll(struct naming *naming);

// Waits, for no longer than `timeout_ns`, until nothing more would be written without new samples.
void naming_settle(struct naming *naming, uint64_t timeout_ns);

// Waits for the remaining answers, for no longer than `timeout_ns`. Afterwards every location that
// is ours to name has a name, if only its address.
void naming_finish(struct naming *naming, uint64_t timeout_ns);

struct named_address {
    char *name;
    uint64_t address; // the ELF file's own
    uint64_t size;
};

// The functions of a module whose symbol or demangled name matches a glob, compiler clones
// included, as an array of struct named_address that frees its names. Waits for the answer.
GArray *naming_find_functions(struct naming *naming, uint32_t module_id, const char *pattern);

// The variable that holds an ELF address, as "ledger_lock" or "accounts+0x40"; NULL if none does.
// The caller frees it. Waits for the answer.
char *naming_find_variable(struct naming *naming, uint32_t module_id, uint64_t address);
