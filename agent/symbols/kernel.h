// Names in the running kernel, its loadable modules and its BPF programs included.
//
// Reading /proc/kallsyms costs about 50 ms, so where BPF is permitted the kernel is asked about
// each address instead. The kernel is trusted, and this runs with our own rights.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_symbols;

#define KERNEL_NAME_MAX 512

struct kernel_symbol {
    uint64_t start;
    char name[KERNEL_NAME_MAX];
    char module[64]; // empty for the kernel proper
};

struct kernel_symbols *kernel_symbols_create(void);
// From text in the format of /proc/kallsyms, which it takes over.
struct kernel_symbols *kernel_symbols_parse(char *text);
void kernel_symbols_destroy(struct kernel_symbols *symbols); // accepts NULL

// False when the kernel hides its addresses from us.
bool kernel_symbols_are_visible(const struct kernel_symbols *symbols);

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol);
