// Lines and inline chains from a module's DWARF. A unit is indexed when an address first falls in
// it, and a function's inlined calls when one first falls in that.
// Names and paths live as long as the debug info, and equal ones are the same pointer.
#pragma once

#include "symbols/debug_search.h"
#include "symbols/line_table.h"
#include "symbols/symtab.h"

struct debug_info;

// NULL if it cannot be read. The arguments must outlive it.
struct debug_info *debug_info_create(struct opener *opener, struct found_files *files,
                                     const char *module_path, struct symtab *symtab);
void debug_info_destroy(struct debug_info *info); // accepts NULL

// In the function that holds the code: inlined code has the line of its call. Leaves its results
// alone where there is none.
void debug_info_line(struct debug_info *info, uint64_t elf_addr, const char **path, uint32_t *line);

// Appends to an array of struct chain_link, innermost first; nothing outside known functions.
void debug_info_chain(struct debug_info *info, uint64_t elf_addr, GArray *links);

// Of a path that was given out, if the compiler recorded one.
bool debug_info_checksum(struct debug_info *info, const char *path, uint8_t checksum[MD5_SIZE]);

// Tells of the split and shared debug files that were needed so far and not found.
void debug_info_diagnose(const struct debug_info *info, const char *module_name,
                         GPtrArray *diagnoses);
