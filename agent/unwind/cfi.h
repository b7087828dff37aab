// Call frame information, as libdw decodes it.
#pragma once

#include "binary/binary.h"
#include "unwind/expression.h"
#include "unwind/rule.h"

// RULE_NONE where there is none. `end_elf_addr` gets the address at which the rule stops holding.
struct rule cfi_rule_at(struct binary *binary, uint64_t elf_addr, uint64_t *end_elf_addr);

// Recovers every register of the caller that can be, the slow way.
bool cfi_evaluate(struct binary *binary, uint64_t elf_addr, struct expression_context *context,
                  struct registers *caller);
