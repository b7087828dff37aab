// Durations and sizes as people type them, in any letter case.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `30`, `30s`, `0.01ms`, `5m`, `1h`, `7d`. A bare number is seconds.
bool units_parse_duration(const char *text, uint64_t *ns);

// `4096`, `5M`, `5MB`, `1GiB`. K, M and G are powers of 1000; KiB, MiB and GiB of 1024.
bool units_parse_size(const char *text, uint64_t *bytes);

// `999`, `10k`, `1kHz`.
bool units_parse_rate(const char *text, uint64_t *hz);
