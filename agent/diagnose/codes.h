// The one table of codes. Errors and diagnoses share it, because what ends one recording (no
// permission) only weakens another. docs/troubleshooting.md has a heading for each diagnosis.
#pragma once

#include <stdbool.h>

// X(identifier, name, HTTP status when it is the reason for a refusal)
#define DIAGNOSIS_CODES(X)                           \
    X(TARGET_IDLE, "target-idle", 422)               \
    X(TARGET_TOO_SHORT, "target-too-short", 422)     \
    X(TARGET_NOT_FOUND, "target-not-found", 404)     \
    X(TARGET_EXEC_FAILED, "target-exec-failed", 422) \
    X(TARGET_FAILED, "target-failed", 422)           \
    X(TARGET_DETACHED, "target-detached", 422)       \
    X(ALWAYS_PAUSED, "always-paused", 422)           \
    X(DATA_LIMIT, "data-limit", 507)                 \
    X(DISK_FULL, "disk-full", 507)                   \
    X(FILTER_EMPTY, "filter-empty", 422)             \
    X(NOT_RECORDED, "not-recorded", 422)             \
    X(NO_PERMISSION, "no-permission", 403)           \
    X(KERNEL_HIDDEN, "kernel-hidden", 403)           \
    X(CAPTURE_FALLBACK, "capture-fallback", 422)     \
    X(RESOURCE_LIMIT, "resource-limit", 503)         \
    X(NO_PMU, "no-pmu", 422)                         \
    X(EVENT_UNKNOWN, "event-unknown", 400)           \
    X(EVENT_UNSUPPORTED, "event-unsupported", 422)   \
    X(EVENT_SILENT, "event-silent", 422)             \
    X(EVENT_MULTIPLEXED, "event-multiplexed", 422)   \
    X(SAMPLES_LOST, "samples-lost", 422)             \
    X(THROTTLED, "throttled", 422)                   \
    X(STACKS_TRUNCATED, "stacks-truncated", 422)     \
    X(NO_SYMBOLS, "no-symbols", 422)                 \
    X(NO_LINE_INFO, "no-line-info", 422)             \
    X(NO_SOURCE, "no-source", 422)                   \
    X(SOURCE_CHANGED, "source-changed", 422)         \
    X(BINARY_REPLACED, "binary-replaced", 422)       \
    X(DEBUG_MISMATCH, "debug-mismatch", 422)         \
    X(JIT_UNNAMED, "jit-unnamed", 422)               \
    X(RUNTIME_ADJUSTED, "runtime-adjusted", 422)     \
    X(CALL_COUNTING, "call-counting", 422)           \
    X(INTERRUPTED, "interrupted", 422)               \
    X(RESULT_DAMAGED, "result-damaged", 422)         \
    X(RESULT_TOO_NEW, "result-too-new", 422)         \
    X(DEADLOCK, "deadlock", 422)

// Refusals whose message says all there is to say.
#define REFUSAL_CODES(X)                 \
    X(USAGE, "usage", 400)               \
    X(BAD_INPUT, "bad-input", 400)       \
    X(UNAUTHORIZED, "unauthorized", 401) \
    X(FORBIDDEN, "forbidden", 403)       \
    X(NOT_FOUND, "not-found", 404)       \
    X(WRONG_METHOD, "wrong-method", 405) \
    X(CONFLICT, "conflict", 409)         \
    X(TOO_LARGE, "too-large", 413)       \
    X(IO, "io-error", 500)               \
    X(INTERNAL, "internal", 500)         \
    X(UNREACHABLE, "unreachable", 502)   \
    X(BUSY, "busy", 503)

#define CODE_ENUMERATOR(identifier, name, http_status) CODE_##identifier,
enum code { DIAGNOSIS_CODES(CODE_ENUMERATOR) REFUSAL_CODES(CODE_ENUMERATOR) CODE_COUNT };

const char *code_name(enum code code);
unsigned code_http_status(enum code code);
bool code_from_name(const char *name, enum code *code);
