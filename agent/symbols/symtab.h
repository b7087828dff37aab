// The functions and variables of one module, sorted once so that a lookup is a binary search.
// Every address has a function: a symbol's, a PLT stub, an entry of the unwind data, or the gap
// between those. No symbol claims an address beyond its end.
#pragma once

#include "symbols/demangle.h"
#include "symbols/go_table.h"
#include "symbols/mapped_elf.h"

// Any may be NULL. They must outlive the table.
struct symtab_inputs {
    const struct mapped_elf *binary, *debug, *mini_debug;
    const struct go_table *go;
    const char *module_name;
};

struct symtab;

struct function {
    uint64_t start, end;
    struct demangled names;
    const char *symbol; // NULL for code without one
};

struct symtab *symtab_create(const struct symtab_inputs *inputs);
void symtab_destroy(struct symtab *symtab); // accepts NULL

// The fullest of its sources: "symtab", "debug file", "MiniDebugInfo", "Go table", "dynsym" or "".
const char *symtab_origin(const struct symtab *symtab);

// The source files that it names, as an array of char *. `strip` removes them with the debug info.
GPtrArray *symtab_source_names(const struct symtab *symtab);

// Never NULL. It lives as long as the table.
const struct function *symtab_function(struct symtab *symtab, uint64_t elf_addr);

// Whether another symbol for the function's code has this name, without parameters.
bool symtab_has_alias(struct symtab *symtab, const struct function *function, const char *name);

// The function that the loader puts in the slot at this address, or NULL.
char *symtab_slot_name(struct symtab *symtab, uint64_t elf_addr);

// "accounts+0x40", or NULL.
char *symtab_variable(struct symtab *symtab, uint64_t elf_addr);

// The functions that can be called and that match a glob by any of their names, each once.
GPtrArray *symtab_match(struct symtab *symtab, const char *pattern);

// "[MODULE]+0xSTART".
char *symtab_address_name(const char *module_name, uint64_t start);
