// What machine this is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The fields of a result's Platform message, all valid UTF-8 and never NULL.
struct platform {
    const char *host;
    const char *os;
    const char *kernel;
    const char *architecture;
    const char *cpu;
    const char *cpu_family; // "intel-skylake", "amd-zen4", "arm-neoverse-n2"... or "generic"
    uint64_t frequency_hz;  // nominal; 0 where the machine does not tell
    uint32_t logical_cpus;
    bool virtual_machine;
};

// Read once and kept. Any thread may call it.
const struct platform *platform_get(void);

// The family of the first CPU that this text of /proc/cpuinfo describes.
const char *platform_cpu_family(const char *cpuinfo);
