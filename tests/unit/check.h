// cmocka, with the headers that it needs first and checks on returned errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "diagnose/error.h"

#define UNUSED_STATE G_GNUC_UNUSED void **state

static inline void assert_ok(struct error *error)
{
    if (error)
        fail_msg("%s: %s", code_name(error->code), error->message);
}

// Takes over the error, whose message must hold `words`.
static inline void assert_refused(struct error *error, enum code code, const char *words)
{
    assert_non_null(error);
    assert_string_equal(code_name(error->code), code_name(code));
    if (!strstr(error->message, words) || !*error->fix)
        fail_msg("\"%s\" lacks \"%s\" or a fix", error->message, words);
    error_free(error);
}
