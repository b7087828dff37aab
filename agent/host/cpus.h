// Sets of CPUs. A set is a GArray of uint32_t in rising order, which the caller owns.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// From the kernel's notation, "0-3,8". NULL for NULL or any other text.
GArray *cpus_parse(const char *list);
char *cpus_format(const GArray *cpus);

GArray *cpus_online(void);

// One more than the highest number that a CPU can ever have on this machine.
uint32_t cpus_possible_count(void);

// NULL stands for every CPU.
bool cpus_contain(const GArray *cpus, uint32_t cpu);
