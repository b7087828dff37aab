// A failure is a returned value that carries its cause and its fix. NULL means success; the caller
// owns anything else. Results leave through trailing parameters.
#pragma once

#include <glib.h>

#include "base/json.h"
#include "diagnose/codes.h"

struct error {
    enum code code;
    char *message; // "cannot sample pid 412: perf_event_paranoid is 3"
    char *fix;     // "run: sudo sysctl kernel.perf_event_paranoid=2"
};

// The format takes %m. `fix` is NULL only when error_with_fix() follows.
struct error *error_new(enum code code, const char *fix, const char *format, ...)
    __attribute__((format(printf, 3, 4), returns_nonnull, warn_unused_result));

// Replaces the fix and returns `error`.
struct error *error_with_fix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull, warn_unused_result));

void error_free(struct error *error);

// {"error": {"code", "message", "fix"}}, and back. error_from_json() gives NULL for other JSON.
json_t *error_to_json(const struct error *error);
struct error *error_from_json(const json_t *reply);

// To standard error.
void error_print(const struct error *error);

typedef struct error error_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(error_guard, error_free)
#define AUTO_ERROR g_autoptr(error_guard)

// Passes a failure on to the caller.
#define TRY(call)                        \
    do {                                 \
        struct error *failure_ = (call); \
        if (failure_)                    \
            return failure_;             \
    } while (0)
