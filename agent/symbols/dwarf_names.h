// The names of functions as DWARF describes them, spelled as their symbols would be, so that a
// function is the same one whether it was inlined or called.
#pragma once

#include "symbols/dwarf_scopes.h"
#include "symbols/symtab.h"

struct dwarf_names;

struct dwarf_names *dwarf_names_create(struct symtab *symtab);
void dwarf_names_destroy(struct dwarf_names *names);

// The entry that a concrete or inlined copy of a function is made from.
Dwarf_Die dwarf_origin_of(Dwarf_Die *die);

// The entry that tells where a function is defined: for a lambda, gcc tells it only of its class.
Dwarf_Die dwarf_names_placed(struct dwarf_names *names, Dwarf_Die *origin);

// `functions` are those of the unit that holds a copy of it. The caller clears the result.
struct demangled dwarf_names_of(struct dwarf_names *names, Dwarf_Die *origin,
                                const struct scopes *functions);
