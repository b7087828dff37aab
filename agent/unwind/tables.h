// A binary's unwind tables, read on first use and kept while its descriptor is open.
#pragma once

#include <elfutils/libdw.h>

#include "binary/binary.h"
#include "unwind/rule.h"

// As go_frames_rule(), and false for any other binary.
bool tables_go_rule(struct binary *binary, uint64_t elf_addr, struct rule *rule);

// From .eh_frame, or else .debug_frame. NULL if neither covers the address; the caller frees it.
Dwarf_Frame *tables_frame_at(struct binary *binary, uint64_t elf_addr);
