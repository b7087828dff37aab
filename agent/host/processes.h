// The machine's processes: found by name, or listed for someone to pick from.
#pragma once

#include "diagnose/error.h"

#include <stdbool.h>
#include <stdint.h>

// Whether the process's name, or the file name of its program or first word, is `name`.
bool process_has_name(uint32_t pid, const char *name);

// Every living process of that name but the caller. CODE_TARGET_NOT_FOUND names the nearest one.
struct error *processes_named(const char *name, GArray **pids);

// Remembers CPU times, so that each listing shows the use since the one before. Threads may share
// it.
struct process_list;

struct process_list *process_list_create(void);
void process_list_destroy(struct process_list *list); // accepts NULL

// An array, the busiest first, of {"pid", "parent_pid", "user", "name", "command", "cpu" (in CPUs:
// 1.5 keeps one and a half busy), "cpu_s", "threads", "resident_bytes", "kernel", "container" (its
// name or short id, or null)}. With no recent listing to compare with, it measures for 0.1 s.
json_t *process_list_rows(struct process_list *list);
