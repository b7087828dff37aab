// All that the worker knows of one module. Its DWARF is read only when lines are first asked for.
#pragma once

#include "symbols/debug_search.h"
#include "symbols/symtab.h"

struct module {
    struct module_description description; // owns its text
    struct opener *opener;
    struct found_files files;
    struct go_table *go;
    GHashTable *go_names; // of inlined functions: the table's text -> struct demangled
    struct symtab *symtab;
    struct debug_info *debug_info; // NULL until read, or if it cannot be
    bool tried_debug_info;
    char *package; // the command that installs its debug package, once asked
};

struct module *module_create(struct opener *opener, const struct module_description *description);
void module_destroy(struct module *module);

// False if it is another module, an older search, or a binary that has been written to since.
bool module_is_current(struct module *module, const struct module_description *description);

// From a location's address, which is a file offset if the binary was out of reach.
uint64_t module_elf_addr(const struct module *module, uint64_t address);

// Fills an array of struct chain_link, innermost first, and returns the function that holds the
// code.
const struct function *module_chain(struct module *module, uint64_t elf_addr, bool with_lines,
                                    GArray *links);

// The line in the function that holds the code. `path` is NULL if there is none.
void module_line(struct module *module, uint64_t elf_addr, const char **path, uint32_t *line);

// NULL if it has none.
struct debug_info *module_debug_info(struct module *module);
