// Named ranges of compiled code in one process. New code ends whatever it overlaps.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CODE_MAX_NAME_BYTES 2048

struct code_range {
    uint64_t start, end;
    uint64_t result_addr; // for the caller; starts as 0
    char name[];
};

struct code_map;

struct code_map *code_map_create(void);
void code_map_destroy(struct code_map *map);
void code_map_clear(struct code_map *map);

// A map that has reached its limit of memory forgets the old code, but takes no new.
void code_map_add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
                  size_t name_size);
void code_map_move(struct code_map *map, uint64_t from, uint64_t to);

struct code_range *code_map_find(const struct code_map *map, uint64_t runtime_addr);

// Rises with every change.
uint64_t code_map_version(const struct code_map *map);
