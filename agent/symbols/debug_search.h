// Finds the files that describe a module: its binary, its separate debug file and its
// MiniDebugInfo. A file is used only if its build id, or the checksum in the debug link, proves
// that it is of the same build.
#pragma once

#include "symbols/mapped_elf.h"
#include "symbols/opener.h"
#include "symbols/protocol.h"

struct found_files {
    struct mapped_elf *binary, *debug, *mini_debug; // each may be NULL
    char *debug_path;
    bool is_system_debug; // of a distribution's package
    bool is_downloaded;
    GPtrArray *looked_in;  // of char *
    GPtrArray *mismatches; // of char *: each rejected file, and why
};

struct found_files debug_search(struct opener *opener, const struct module_description *module);
void found_files_clear(struct found_files *files);

// The file with the module's DWARF, or NULL.
const struct mapped_elf *found_files_dwarf(const struct found_files *files);

// A request on behalf of whoever owns the file that names paths. Accepts NULL.
struct file_request request_by(const struct mapped_elf *author, enum place place, const char *path);

// The file that holds what dwz moved out of the module's DWARF. NULL if there is none to be found,
// and then `missing` is set if there should be one.
struct mapped_elf *debug_search_shared(struct opener *opener, struct found_files *files,
                                       const char *module_path, char **missing);
