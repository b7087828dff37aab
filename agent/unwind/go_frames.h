// Frame sizes from the table that Go's own runtime unwinds by, which stripping leaves in place.
// Go 1.18 and later. Only its index is held in memory.
#pragma once

#include "binary/elf_headers.h"
#include "unwind/rule.h"

struct go_frames;

// NULL if there is no such table.
struct go_frames *go_frames_read(const struct binary *binary, Elf *elf);
void go_frames_destroy(struct go_frames *frames); // accepts NULL

// False outside Go's code. RULE_NONE for a function that switches stacks, which only its frame
// pointer leads out of.
bool go_frames_rule(const struct go_frames *frames, uint64_t elf_addr, struct rule *rule);
